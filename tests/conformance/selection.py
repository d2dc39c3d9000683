"""Lists the tests for which inspecting the code wrongly predicts whether they count."""

import functools

from .expectations import FOLDER
from .ratchet import function_of

SLOW_SECONDS = 0.05


class ListedTests:
    """A file with one test on each line. A function without parameters stands for all its cases."""

    def __init__(self, path):
        self.path = path

    @functools.cached_property
    def tests(self):
        return frozenset(self.path.read_text("utf-8").splitlines())

    def __contains__(self, test):
        return test in self.tests or function_of(test) in self.tests

    def save(self, tests):
        self.path.write_text("".join(f"{test}\n" for test in sorted(tests)), "utf-8")


# These slow tests refer to fastml's module, but pass without running it. `--update` keeps the list.
UNRELATED = ListedTests(FOLDER / "unrelated.txt")
# These tests count although they do not refer to the module. `--every-test` finds them.
INDIRECT = ListedTests(FOLDER / "indirect.txt")
