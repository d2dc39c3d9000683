"""The pytest plugin. A failure always counts, and a pass only if it ran the fastml module that its file is about."""

import gc
import time

import pytest

from . import reach, swap
from .expectations import expectation_for, idle_tests
from .suites import module_by_file
from .tally import Tally

RAN_FASTML = pytest.StashKey[bool]()
SEEMS_IDLE = pytest.StashKey[bool]()
SECONDS = pytest.StashKey[float]()


def pytest_addoption(parser):
    parser.addoption("--whole-suite", action="store_true", help="require the overall pass rate")
    parser.addoption("--write-docs", action="store_true", help="put the whole suite's table in docs/scikit-learn.md")
    parser.addoption("--every-test", action="store_true", help="also run the tests that seem not to reach fastml")
    parser.addoption("--write-idle", action="store_true", help="list anew the slow tests that do not reach fastml")


def pytest_configure(config):
    swap.install()
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Tally())


def pytest_collection_modifyitems(config, items):
    known = frozenset() if config.option.write_idle else idle_tests()
    for item in items:
        item.stash[SEEMS_IDLE] = item.nodeid in known or not reach.may_run(item, module_by_file()[item.path])
    if not config.option.every_test:
        items[:] = [item for item in items if not item.stash[SEEMS_IDLE]]
    gc.freeze()  # or every full collection would walk all the tests again


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    started = time.process_time()
    with reach.watching(module_by_file()[item.path], lambda: item.stash.setdefault(RAN_FASTML, True)):
        result = yield
    item.stash[SECONDS] = time.process_time() - started
    return result


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    module = module_by_file()[item.path]
    expected = expectation_for(module, f"{item.path.name}::{item.name}")
    if expected:  # a traceback that nobody reads takes longer to format than the test takes to run
        item.repr_failure = pytest.ExceptionInfo.exconly
    report = yield
    if call.when == "teardown" or (call.when == "setup" and report.passed):
        return report
    if report.skipped or hasattr(report, "wasxfail"):  # scikit-learn's own expected failures count neither way
        return report
    if report.passed and RAN_FASTML not in item.stash:
        why = f"passed without running fastml.{module}"
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] + 1, why)
        report.idle_seconds = 0 if item.stash[SEEMS_IDLE] else item.stash[SECONDS]
        return report
    if report.passed and item.stash[SEEMS_IDLE]:
        report.outcome, report.longrepr = "failed", "It counts, but is left out unless --every-test is given."
    report.module, report.pattern = module, expected and expected.pattern
    if expected and report.failed:
        report.outcome, report.wasxfail, report.verdict = "skipped", expected.why, expected.reason
        return report
    if expected:
        report.outcome, report.longrepr = "failed", f"It passes, but expected/{module}.toml has {expected.pattern}"
    report.verdict = report.outcome
    return report
