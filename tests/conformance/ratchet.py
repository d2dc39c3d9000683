"""Keeps a test that passed from being listed as a failure.

baseline.json records what was swapped and what failed at the last `--update`. Any other failure may be listed only as a
documented departure, or if the test uses a class or function that has been swapped since. Only a run that obeys this
rule can rewrite the file.
"""

import json
from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).with_name("baseline.json")


def function_of(test):
    """Return a test's id without its parameters."""
    return test.partition("[")[0]


class Baseline(NamedTuple):
    """The version of scikit-learn, the swapped names and the failing tests of one whole run."""

    version: str
    swapped: frozenset
    failing: frozenset

    @classmethod
    def from_run(cls, version, swapped, passed, failed):
        """Return the baseline of a run. A function without a passing case is recorded once, for all its cases."""
        partly_passing = set(map(function_of, passed))
        failing = (test if function_of(test) in partly_passing else function_of(test) for test in failed)
        return cls(version, frozenset(swapped), frozenset(failing))

    @classmethod
    def load(cls, path=PATH):
        record = json.loads(path.read_text("utf-8"))
        return cls(record["scikit-learn"], frozenset(record["swapped"]), frozenset(record["failing"]))

    def save(self, path=PATH):
        record = {"scikit-learn": self.version, "swapped": sorted(self.swapped), "failing": sorted(self.failing)}
        path.write_text(json.dumps(record, indent=1) + "\n", "utf-8")

    def allows(self, test, label, names_used):
        """Return whether a test that uses the given swapped names may be listed as a failure with this label."""
        already_failed = test in self.failing or function_of(test) in self.failing
        return already_failed or label == "departure" or not self.swapped.issuperset(names_used)
