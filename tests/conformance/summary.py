"""Adds up the results of a run, prints the pass rates, and compares them with the committed ones."""

import re
from collections import Counter, defaultdict

import pytest
import sklearn

from . import selection
from .expectations import LABELS, PAGE, expectations
from .ratchet import Baseline
from .suites import MODULES, swapped_objects

COLUMNS = ("passed", *LABELS)
TABLE = re.compile(r"\| module +\| +tests (.+\n)+")


def _row(name, counts):
    passed, total = counts["passed"], counts.total()
    rates = [passed / max(tests, 1) for tests in (total, total - counts["private"])]
    return [name, f"{total:,}", *(f"{counts[column]:,}" for column in COLUMNS), *(f"{rate:.1%}" for rate in rates)]


def format_table(counts_by_module):
    """Return the Markdown table of the results and both pass rates, for each module and for all."""
    header = ["module", "tests", *COLUMNS, "rate over all", "rate without private"]
    rows = [header, ["---", *["---:"] * (len(header) - 1)]]
    rows += [_row(module, counts) for module, counts in sorted(counts_by_module.items())]
    rows.append(_row("all", sum(counts_by_module.values(), Counter())))
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "".join(f"| {name:{first}} | {' | '.join(map(str.rjust, cells, widths))} |\n" for name, *cells in rows)


class Summary:
    """The part of the plugin that runs once, in the main process, and sees every worker's reports."""

    def __init__(self, config):
        self.option = config.option
        self.counts = defaultdict(Counter)
        self.passed, self.failed, self.slow_unrelated = set(), set(), set()
        self.patterns_used = set()
        self.problems = []

    def pytest_runtest_logreport(self, report):
        if getattr(report, "unrelated_seconds", 0) > selection.SLOW_SECONDS:
            self.slow_unrelated.add(report.nodeid)
        if hasattr(report, "verdict"):
            self.counts[report.module][report.verdict] += 1
            (self.passed if report.verdict == "passed" else self.failed).add(report.nodeid)
            self.patterns_used.add((report.module, report.pattern))

    def pytest_sessionfinish(self, session):
        option = self.option
        stopped = session.shouldfail or session.exitstatus == pytest.ExitCode.INTERRUPTED
        filtered = option.keyword or option.markexpr or option.deselect or option.collectonly
        if not (stopped or filtered):
            self.problems += self._unused_patterns()
        is_whole = option.whole_suite and not (stopped or filtered)
        if is_whole:
            self.problems += [f"No test ran fastml.{module}." for module in MODULES if module not in self.counts]
        if is_whole and not (self.problems or session.exitstatus):
            if option.update:
                self._update()
            self.problems += self._stale_files()
        elif option.update:
            self.problems.append("Nothing was updated: that takes a whole run without a failure.")
        if self.problems:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("pass rates")
        terminalreporter.write(format_table(self.counts))
        for problem in self.problems:
            terminalreporter.line(problem, red=True)

    def _unused_patterns(self):
        return [
            f"expected/{module}.toml: {expected.pattern} matches no test that counts."
            for module in self.counts
            for expected in expectations(module)
            if (module, expected.pattern) not in self.patterns_used
        ]

    def _baseline(self):
        return Baseline.from_run(sklearn.__version__, swapped_objects(), self.passed, self.failed)

    def _page(self):
        page, found = TABLE.subn(format_table(self.counts), PAGE.read_text("utf-8"))
        if not found:
            raise ValueError(f"{PAGE.name} has no table of pass rates.")
        return page

    def _update(self):
        PAGE.write_text(self._page(), "utf-8")
        self._baseline().save()
        selection.UNRELATED.save((selection.UNRELATED.tests - self.passed - self.failed) | self.slow_unrelated)

    def _stale_files(self):
        recorded = Baseline.load()
        if recorded.version != sklearn.__version__:  # another release has other tests, so other counts
            return []
        stale = {"baseline.json": recorded != self._baseline(), PAGE.name: PAGE.read_text("utf-8") != self._page()}
        return [f"{name} differs from this run. Run again with --update." for name in stale if stale[name]]
