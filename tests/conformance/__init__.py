"""Runs the installed scikit-learn's own tests on fastml: `python -m tests.conformance [module ...] [pytest args]`."""
