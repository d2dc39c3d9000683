"""Benchmarks against scikit-learn and its fastest peers. docs/speed.md gives the method."""
