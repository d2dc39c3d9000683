"""The pytest plugin, which chooses the tests to run and judges each result.

A failure always counts. A pass counts only if it ran the fastml module that its file is about.
"""

import functools
import gc
import time

import pytest
import sklearn

from . import reach, selection, swap
from .expectations import describe_failure, expectation_for
from .ratchet import Baseline
from .suites import module_by_file, swapped_objects
from .summary import Summary

RAN_FASTML = pytest.StashKey[bool]()
LEFT_OUT = pytest.StashKey[bool]()
SECONDS = pytest.StashKey[float]()

baseline = functools.cache(Baseline.load)


def pytest_addoption(parser):
    parser.addoption("--whole-suite", action="store_true", help="compare the results with the baseline and the docs")
    parser.addoption("--update", action="store_true", help="rewrite the baseline and the table in the docs")
    parser.addoption("--every-test", action="store_true", help="also run the tests that seem not to reach fastml")


def pytest_configure(config):
    swap.install()
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(config))


def _new_names_used(item):
    """Return the names that a test uses and that have been swapped since the baseline was written."""
    return reach.names_used(item, swapped_objects().keys() - baseline().swapped)


def _is_left_out(item):
    """Return whether an ordinary run saves time by leaving a test out."""
    if item.nodeid in selection.INDIRECT:
        return False
    if item.nodeid in selection.UNRELATED and not _new_names_used(item):
        return True
    return not reach.may_run(item, module_by_file()[item.path])


def pytest_collection_modifyitems(config, items):
    for item in items:
        item.stash[LEFT_OUT] = _is_left_out(item)
    if not config.option.every_test:
        items[:] = [item for item in items if not item.stash[LEFT_OUT]]
    gc.freeze()  # or every full collection would walk all the tests again


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    started = time.process_time()
    with reach.tracing(module_by_file()[item.path], lambda: item.stash.setdefault(RAN_FASTML, True)):
        result = yield
    item.stash[SECONDS] = time.process_time() - started
    return result


def _objection(item, failure, expected):
    """Return why the result of a listed test must fail the run, or None if it is the known failure."""
    if mismatch := expected.mismatch(failure):
        return mismatch
    if item.config.option.update and sklearn.__version__ != baseline().version:
        return None  # another release has other tests, of which the baseline knows nothing
    if not baseline().allows(item.nodeid, expected.label, _new_names_used(item)):
        return "It did not fail at the baseline and uses nothing newly swapped, so only a departure may list it."
    return None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    """Give the report of each test that counts a `verdict`: "passed", "failed" or the label of a known failure."""
    module = module_by_file()[item.path]
    expected = expectation_for(module, f"{item.path.name}::{item.name}")
    failure = None
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        failure = describe_failure(call.excinfo.value, item.path)
    if expected and not expected.mismatch(failure):
        item.repr_failure = pytest.ExceptionInfo.exconly  # formatting a traceback takes longer than most tests
    report = yield
    if call.when == "teardown" or (call.when == "setup" and report.passed):
        return report
    if report.skipped or hasattr(report, "wasxfail"):  # scikit-learn's own expected failures count neither way
        return report
    if report.passed and RAN_FASTML not in item.stash:
        why = f"passed without running fastml.{module}"
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] + 1, why)
        report.unrelated_seconds = 0 if item.stash[LEFT_OUT] else item.stash[SECONDS]
        return report

    objection = expected and _objection(item, failure, expected)
    if item.stash[LEFT_OUT]:
        objection = f"It counts, but only --every-test runs it. Add it to {selection.INDIRECT.path.name}."
    report.module, report.pattern = module, expected and expected.pattern
    if objection:
        report.outcome, report.longrepr = "failed", f"{objection}\n\n{report.longreprtext}"
    elif expected:
        report.outcome, report.wasxfail = "skipped", expected.why
    elif failure:
        report.sections.append(("the text that a recorded exception is matched against", failure))
    report.verdict = expected.label if report.skipped else report.outcome
    return report
