#!/usr/bin/env bash
# Tests fastml beside earlier releases of scikit-learn, which the arguments may name.
source scripts/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for version in ${@:-1.4.2 1.5.2 1.6.1 1.7.2 1.8.0}; do
    echo "== scikit-learn $version"
    "$python" -m pip install -q --no-deps --no-compile --target "$work/$version" "scikit-learn==$version"
    # Old releases call what today's NumPy and SciPy deprecate.
    PYTHONPATH=$work/$version "$python" -m pytest -q -W ignore::DeprecationWarning:sklearn tests/test_beside_sklearn.py
done
