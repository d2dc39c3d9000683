# Sourced by the scripts beside it, which make runs from the root of the checkout.
set -euo pipefail
checkout=$PWD
python=$checkout/.venv/bin/python

# Builds a copy of the working tree in $1 and moves there. An earlier build's objects are reused.
build_apart() {
    mkdir -p "$1"
    find "$1" -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
    git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$1"
    cd "$1"
    "$python" setup.py -q build_ext --inplace
}

# Writes a program $1 that runs the Python $2 under the emulator that follows. It is its own sys.executable, so the
# processes that tests start are emulated too.
write_emulated_python() {
    printf '#!/bin/sh\nexec %s -0 "$0" %q "$@"\n' "$(printf '%q ' "${@:3}")" "$2" >"$1"
    chmod +x "$1"
}

# Runs the tests that reach every kernel, with the Python $1. Those of trees and votes lack the `kernels` mark, because
# their kernels are built once for all instruction sets.
test_kernels() {
    "$1" -m pytest -q $(grep -rl --include='test_*.py' --exclude-dir=large mark.kernels tests | sort) \
        tests/tree/test_{estimators,splits}.py tests/neighbors/test_predict.py "${@:2}"
}

# Emulation is slow, so it runs one case of each test, and none of those that need large data or a naive search.
slow="threads or whichever_screens or needs_at_most or skip_most_rows or needs_the_memory or text_matches or depth_50"
slow+=" or optimality or each_split_is_the_best or are_optimal or of_a_function"
few=(--cases=1 -k "not ($slow)")
