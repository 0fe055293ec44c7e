"""The ``pytest-cit`` command. Each subcommand is a module of ``commands``, imported on use."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from pytest_cit.commands import INTERRUPTED, USAGE_ERROR
from pytest_cit.errors import CitError

_COMMANDS = {
    "sample": "Print a covering array of a model.",
    "measure": "Check given products, and say what they cover and miss.",
    "merge": "Join the JSON reports of shards into one report.",
    "check": "Count a model's products, and find core, dead and false-optional features.",
    "convert": "Write a model of another format as YAML.",
    "compare": "Say how alike two arrays are.",
    "suggest": "Find small changes to given products that raise coverage most.",
    "guards": "List the branches that the source guards with features.",
    "init": "Draft a model from the source.",
    "machine": "Check a state machine, compare its paths across products, or draw it.",
    "compose": "Compose tests for a product from single-feature variants.",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="pytest-cit", description="Tools for feature models.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            command = import_module(f"pytest_cit.commands.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(words)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except CitError as error:
        print(f"error: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
