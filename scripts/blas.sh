#!/usr/bin/env bash
# Tests the limit on BLAS's threads on each kind of BLAS, under the oldest and the newest threadpoolctl.
# Arguments choose among wheels, mkl and openmp. The last two come from conda-forge, and need micromamba.
source scripts/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

oldest=$(grep -oE 'threadpoolctl>=[0-9.]+' pyproject.toml | sed 's/>=/==/')
"$python" -m pip install -q --target "$work/oldest" "$oldest"
"$python" -m pip install -q --target "$work/newest" threadpoolctl

# Runs the tests with the Python $1, after checking that its BLAS has the attribute $2 with the value $3.
test_with() {
    for version in oldest newest; do
        PYTHONPATH=$work/$version "$1" - "$2" "$3" <<'END'
import sys, scipy.linalg, threadpoolctl
found = [library for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"]
print(f"threadpoolctl {threadpoolctl.__version__}:", *("{internal_api} {version}".format(**one) for one in found))
assert found and all(one[sys.argv[1]] == sys.argv[2] and one["num_threads"] > 1 for one in found), found
END
        PYTHONPATH=$work/$version "$1" -m pytest -q -rs --noconftest tests/core/test_blas.py
    done
}

# Makes the environment $1 with the BLAS that the remaining arguments name. The checkout's kernels fix its Python.
create() {
    local version=$("$python" -c "import sysconfig; print(sysconfig.get_python_version())")
    micromamba create -q -y -p "$work/$1" --override-channels -c conda-forge "python=$version" numpy scipy pytest "${@:2}"
}

for kind in ${@:-wheels mkl openmp}; do
    echo "== $kind"
    case $kind in
    wheels) test_with "$python" threading_layer pthreads ;;
    mkl)
        create mkl "libblas=*=*mkl"
        test_with "$work/mkl/bin/python" internal_api mkl
        ;;
    openmp)
        create openmp "libblas=*=*openblas" "libopenblas=*=openmp*"
        test_with "$work/openmp/bin/python" threading_layer openmp
        ;;
    *) echo "Choose among wheels, mkl and openmp." >&2 && exit 2 ;;
    esac
done
