"""``pytest-cit convert``: any model as our YAML."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from pytest_cit import formats
from pytest_cit.commands.common import add_model
from pytest_cit.errors import CitError, Place
from pytest_cit.files import write_text
from pytest_cit.formats import writing
from pytest_cit.reports.layout import escape


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="PATH", type=Path, help="write to this file")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--format", choices=("yaml", "json"), help="default: by PATH, or yaml")


def run(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    if output and formats.READERS.get(output.suffix.lower()) != "yaml_file":
        raise CitError("the result must end in .yaml, .yml or .json", Place(str(output)))
    if output and output.exists() and not arguments.force:
        raise CitError("this file exists; pass --force to replace it", Place(str(output)))
    model = formats.load(arguments.model)
    folder = output.parent if output else Path()
    mapping = writing.to_mapping(model, folder)
    ending = output.suffix.lower()[1:] if output else None
    as_json = (arguments.format or ending) == "json"
    text = (
        json.dumps(mapping, indent=2, ensure_ascii=False) + "\n"
        if as_json
        else writing.to_yaml(mapping)
    )
    writing.verify(text, model, folder)
    for remark in model.remarks:
        if not remark.urgent:  # loading has shown the others
            print(f"not carried over: {remark}", file=sys.stderr)
    if not as_json:
        text = "".join(f"# Not carried over: {escape(str(r))}\n" for r in model.remarks) + text
    if output:
        write_text(output, text)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # a model is UTF-8, whatever the console's encoding
    return 0
