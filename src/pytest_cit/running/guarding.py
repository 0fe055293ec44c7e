"""``--cit-source``: the branches that features guard join the goals of a run."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from pytest_cit.errors import plural
from pytest_cit.guards import Findings, execution, scan, wording
from pytest_cit.guards.findings import Branch
from pytest_cit.model import Product
from pytest_cit.reports.results import Report, Section
from pytest_cit.running import measuring
from pytest_cit.running.extension import Extension
from pytest_cit.sampling import Goal

#: Entries of each list; ``pytest-cit guards`` prints them all.
_LIMIT = 10


class Guarding(Extension):
    @cached_property
    def findings(self) -> Findings:
        controller, settings = self.controller, self.controller.settings
        scanned = scan(controller.base.model, settings.source, controller.config.rootpath)
        return Findings(scanned, settings.criterion, settings.source_t)

    def goals(self) -> Iterable[Goal]:
        return self.findings.goals()

    def annotate(self, report: Report) -> None:
        controller = self.controller
        if not controller.covering:
            return
        findings = self.findings
        tested = [results.product for results in controller.results if results.covers]
        lines = [wording.overview(findings)]
        if report.shard:
            # Only the whole plan can miss a branch, and every shard says the same of it.
            lists = wording.lists(findings, None, {}, _LIMIT)
            ours = {results.product for results in controller.results}
            others = [product for product in controller.products if product not in ours]
            measures = findings.measure([*tested, *others])
            lines += [f"{wording.score(findings, each)} by all shards" for each in measures]
        else:
            lists = wording.lists(findings, tested, self._reached(tested), _LIMIT)
            measures = findings.measure(tested)
            lines += [wording.score(findings, each) for each in measures]
        for title, entries in lists:
            lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        report.sections.append(Section("source guards", lines))
        if skipped := findings.scan.skipped:
            files = plural(len(skipped), "file")
            report.notes.append(f"--cit-source left out {files}, starting with {skipped[0]}")
        if not findings.scan.decisions:
            report.notes.append(
                "--cit-source found no test of a feature, so it added no goal; "
                "declare how the source reads features under 'guards' in the model"
            )

    def _reached(self, products: Sequence[Product]) -> dict[Branch, bool]:
        data = measuring.data(self.controller.config)
        if data is None or not products:
            return {}
        data.set_query_contexts([rf"^cit:{re.escape(each.id)}(\||$)" for each in products])
        try:
            return execution.reached(self.findings.branches, data, self.findings.scan.folder)
        finally:
            data.set_query_contexts(None)
