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


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="PATH", type=Path, help="write to this file")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--format", choices=("yaml", "json"), default="yaml")


def run(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    if output and output.exists() and not arguments.force:
        raise CitError("this file exists; pass --force to replace it", Place(str(output)))
    model = formats.load(arguments.model)
    folder = output.parent if output else Path()
    mapping = writing.to_mapping(model, folder)
    as_json = arguments.format == "json"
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
        text = "".join(f"# Not carried over: {ascii(str(r))[1:-1]}\n" for r in model.remarks) + text
    if output:
        write_text(output, text)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # a model is UTF-8, whatever the console's encoding
    return 0
