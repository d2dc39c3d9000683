"""Adds up the verdicts, prints the pass rates, and fails a run that falls short."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from .expectations import IDLE, REASONS, expectations
from .suites import MODULES

LEAST_RATE = 0.95
SLOW_SECONDS = 0.05
PAGE = Path(__file__).parents[2] / "docs/scikit-learn.md"
VERDICTS = ("passed", "failed", *REASONS)


def pass_rate(counts):
    return counts["passed"] / max(counts.total() - counts["private"], 1)


class Tally:
    def __init__(self):
        self.counts = defaultdict(Counter)
        self.matched = set()
        self.idle = []
        self.complaints = []

    def pytest_runtest_logreport(self, report):
        if getattr(report, "idle_seconds", 0) > SLOW_SECONDS:
            self.idle.append(report.nodeid)
        if hasattr(report, "verdict"):
            self.counts[report.module][report.verdict] += 1
            self.matched.add((report.module, report.pattern))

    def overall(self):
        return sum(self.counts.values(), Counter())

    def pytest_sessionfinish(self, session):
        option = session.config.option
        if option.keyword or option.markexpr or option.deselect or option.collectonly or session.shouldfail:
            return
        self.complaints = [
            f"expected/{module}.toml: {expected.pattern} matches no test that counts"
            for module in self.counts
            for expected in expectations(module)
            if (module, expected.pattern) not in self.matched
        ]
        if option.whole_suite:
            self.complaints += [f"No test ran fastml.{module}" for module in MODULES if module not in self.counts]
            if pass_rate(self.overall()) < LEAST_RATE:
                self.complaints.append(f"The pass rate is below {LEAST_RATE:.0%}")
            if option.write_idle:
                IDLE.write_text("".join(f"{test}\n" for test in sorted(self.idle)), "utf-8")
            if option.write_docs:
                table = "\n".join(self.table()) + "\n"
                PAGE.write_text(re.sub(r"\| module +\| +passed (.+\n)+", table, PAGE.read_text("utf-8")), "utf-8")
        if self.complaints:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def table(self):
        rows = [["module", *VERDICTS, "pass rate"], ["---", *["---:"] * (len(VERDICTS) + 1)]]
        for name, counts in [*sorted(self.counts.items()), ("all", self.overall())]:
            rows.append([name, *(f"{counts[verdict]:,}" for verdict in VERDICTS), f"{pass_rate(counts):.1%}"])
        return [f"| {name:15} | {' | '.join(cell.rjust(9) for cell in cells)} |" for name, *cells in rows]

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("pass rate = passed / (counted - private)")
        for line in self.table():
            terminalreporter.line(line)
        for complaint in self.complaints:
            terminalreporter.line(complaint, red=True)
