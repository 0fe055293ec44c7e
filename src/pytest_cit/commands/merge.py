"""``pytest-cit merge``: one report from the reports of shards."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from pytest_cit import reports
from pytest_cit.commands.common import add_format
from pytest_cit.files import MAX_RESULT_BYTES, read_text
from pytest_cit.reports import terminal
from pytest_cit.reports.json_report import from_json, to_json
from pytest_cit.reports.merging import FAILED, merge


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reports", metavar="REPORT.json", type=Path, nargs="+", help="the report of each shard"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="write a .json, .html, .md, .xml or .csv report; may be repeated",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="leave nothing out")
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    reports.spare(arguments.reports, arguments.output, "one of the reports to merge")
    for path in arguments.output:
        reports.clear(path)
    texts = ((str(path), read_text(path, MAX_RESULT_BYTES)) for path in arguments.reports)
    report = merge([(name, from_json(text, name)) for name, text in texts])
    for path in arguments.output:
        reports.write(report, path)
    if arguments.format == "json":
        print(to_json(report), end="")
    else:
        width = shutil.get_terminal_size().columns
        for text, style in terminal.summary(report, width, arguments.verbose):
            print(f" {text} ".center(width, "=") if style == "title" else text)
    return FAILED if report.exit_status else 0
