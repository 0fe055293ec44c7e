"""The formats that a note can be exported in."""

import html
import json

from notes import settings


def to_json(title: str, fields: dict, body: str) -> str:
    return json.dumps({"title": title, "fields": fields, "body": body}, default=str)


def to_html(title: str, fields: dict, body: str) -> str:
    paragraphs = (f"<p>{html.escape(part)}</p>" for part in body.split("\n\n"))
    return f"<h1>{html.escape(title)}</h1>{''.join(paragraphs)}"


FORMATS = {}
if settings.JSON:
    FORMATS["json"] = to_json
if settings.HTML:
    FORMATS["html"] = to_html
