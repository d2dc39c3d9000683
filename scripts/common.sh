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

# The kernels that these files test are built once for all instruction sets, so the files lack the `kernels` mark.
unmarked=(
    tests/cluster/test_hdbscan.py tests/core/test_blocks.py
    tests/ensemble/test_{forest_quantiles,gradient_boosting,shallow_trees}.py
    tests/feature_extraction/test_{analysis,vectorizers}.py tests/linalg/test_laplacian.py
    tests/metrics/test_{agreement,pairwise}.py tests/model_selection/test_groups_and_repeats.py
    tests/neighbors/test_predict.py tests/preprocessing/test_{elementwise,encoders,expansions}.py
    tests/tree/test_{binning,estimators,random_and_monotonic,ranks,splits}.py
)

# Runs the tests that reach every kernel, with the Python $1.
test_kernels() {
    OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 "$1" -m pytest -q -n auto --dist worksteal "${unmarked[@]}" \
        $(grep -rl --include='test_*.py' --exclude-dir=large mark.kernels tests | sort) "${@:2}"
}

# Emulation is slow, so it runs one case of each test, and none of those that need large data or a naive search.
slow="threads or whichever_screens or needs_at_most or skip_most_rows or needs_the_memory or text_matches or depth_50"
slow+=" or optimality or each_split_is_the_best or are_optimal or of_a_function"
few=(--cases=1 -k "not ($slow)")
