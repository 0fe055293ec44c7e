"""``pytest-cit init``: a first model, drafted from the source."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from pytest_cit import formats
from pytest_cit.commands import common
from pytest_cit.commands.tables import print_wrapped
from pytest_cit.errors import CitError, Place, plural
from pytest_cit.files import write_text
from pytest_cit.guards.drafting import Draft, draft

_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_MAY_DECLARE = ("pyproject.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        nargs="*",
        type=Path,
        help="a file or folder (default: all of the project but its tests, docs and scripts)",
    )
    parser.add_argument(
        "-o",
        dest="output",
        metavar="PATH",
        type=Path,
        help="write here, or print with - (default: the project's cit.yaml)",
    )
    common.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    folder, paths = Path.cwd(), arguments.source
    if len(paths) == 1 and (
        paths[0].resolve() == folder or any((paths[0] / name).is_file() for name in _PROJECT_FILES)
    ):
        folder, paths = Path(os.path.abspath(paths[0])), []
    target: Path = arguments.output or Path(os.path.relpath(folder / "cit.yaml"))
    printing = str(target) == "-"
    if not printing:
        _refuse_to_replace(target, None if arguments.output else folder)
    result = draft(folder, paths)
    for note in result.notes:
        print(f"warning: {note}", file=sys.stderr)
    if not result.features:
        others = "".join(f"\n  {name}: {why}" for name, why in result.left_out.items())
        if result.settings:
            others += "".join(f"\n{line}" for line in result.django_advice())
        raise CitError(
            "found no environment switch, optional import or extra, so there is nothing to draft; "
            f"start a cit.yaml with a line such as features: [GIT, CACHE]{others}"
        )
    if not printing:
        write_text(target, result.text())
    if arguments.format == "json":
        keys = ("features", "missing", "tests", "left_out", "settings")
        found = {key: getattr(result, key) for key in keys}
        found["constraints"] = list(result.constraints)
        common.print_json({"format": 1, "path": None if printing else str(target), **found})
    elif printing:
        print(result.text(), end="")
    else:
        _print_summary(result, target)
    return 0


def _refuse_to_replace(target: Path, project: Path | None) -> None:
    advice = "to see a draft all the same, run: pytest-cit init -o -"
    if os.path.lexists(target):
        raise CitError(f"the file exists, and was left alone; {advice}", Place(str(target)))
    for path in (project / name for name in ("cit.yml", *_MAY_DECLARE)) if project else ():
        if path.exists() if path.suffix == ".yml" else formats.declared(path):
            raise CitError(f"the project has its model here; {advice}", Place(str(path)))


def _print_summary(result: Draft, target: Path) -> None:
    features = plural(len(result.features), "feature")
    print_wrapped(f"Wrote {target} with {features}: {', '.join(result.features)}")
    if result.missing:
        print_wrapped(f"Ruled out until their modules are installed: {', '.join(result.missing)}")
    if result.settings:
        print_wrapped(f"It says how to vary these Django settings: {', '.join(result.settings)}")
    print("Read it over, then run: pytest --cit-t=2")
