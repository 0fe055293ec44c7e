"""Putting a report on the terminal, in files and before the hook."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from pytest_cit import reports
from pytest_cit.errors import CitError
from pytest_cit.model import Model, Product
from pytest_cit.reports.results import Report, Section
from pytest_cit.reports.terminal import Line
from pytest_cit.running import redacting


class Remarks:
    """Says in the header what the model's reader had to leave out."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def pytest_report_header(self) -> list[str]:
        return [f"cit: warning: {remark}" for remark in self.model.remarks if remark.urgent]


def reporter_of(config: pytest.Config) -> Any:
    """pytest's terminal reporter; None under ``-p no:terminal``."""
    return config.pluginmanager.get_plugin("terminalreporter")


def width_of(config: pytest.Config) -> int:
    return config.get_terminal_writer().fullwidth if reporter_of(config) else 80


def show(config: pytest.Config, lines: Iterable[Line]) -> None:
    if reporter := reporter_of(config):
        for text, style in lines:
            if style == "title":
                reporter.write_sep("=", text)
            else:
                reporter.write_line(text, **({style: True} if style else {}))


def show_sections(config: pytest.Config, sections: Iterable[Section]) -> None:
    for section in sections:
        show(config, [Line(section.title, "title"), *(Line(line) for line in section.lines)])


def clear_status(config: pytest.Config) -> None:
    """Take back the unfinished line, such as pytest's "collecting ...", or else end it."""
    reporter = reporter_of(config)
    if reporter and reporter.hasmarkup:
        reporter.rewrite("", erase=True)
        reporter.write("\r")


def describe(product: Product, width: int) -> str:
    """The product in one line: its id, and how it differs from the default."""
    if product == product.model.space.default:
        return product.id
    return textwrap.shorten(
        f"{product.id}: {product.model.space.describe(product)}", width, placeholder=" ..."
    )


def publish(
    session: pytest.Session, report: Report, product: Product, paths: Iterable[Path]
) -> None:
    report = redacting.published(report, product, session.config)
    session.config.hook.pytest_cit_report(report=report)
    for path in paths:
        try:
            reports.write(report, path)
        except CitError as error:
            show(session.config, [Line("", ""), Line(f"ERROR: {error}", "red")])
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
