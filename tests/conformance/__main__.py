"""Runs the tests of the chosen modules, or the whole suite on all cores."""

import itertools
import os
import sys

import pytest

from .suites import MODULES, SKLEARN, files_of

modules = list(itertools.takewhile(MODULES.__contains__, sys.argv[1:]))
options = sys.argv[1 + len(modules) :]
if options and not options[0].startswith("-"):
    sys.exit(f"{options[0]!r} is none of {', '.join(MODULES)}")

# The tests run under scikit-learn's conftest.py, and under none of this project's settings.
setup = ["-c", os.devnull, f"--rootdir={SKLEARN}", f"--confcutdir={SKLEARN}", "-p", "tests.conformance.plugin"]
quiet = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", "-p", "no:benchmark"]
scope = [] if modules else ["--whole-suite", "-n", "auto", "--dist=worksteal", "--assert=plain"]
files = [str(path) for module in modules or MODULES for path in files_of(module)]
sys.exit(pytest.main([*setup, *quiet, *scope, *files, *options]))
