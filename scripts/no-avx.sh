#!/usr/bin/env bash
# Runs the ordinary x86-64 build on an emulated processor without AVX. Arguments go to pytest.
# Needs Debian's qemu-user. Nehalem is the oldest processor that NumPy's wheels run on.
source scripts/common.sh
emulated=$checkout/.venv/bin/python-no-avx

write_emulated_python "$emulated" "$python" qemu-x86_64 -cpu Nehalem
"$emulated" -c "from fastml._kernels import LEVEL; assert LEVEL == 'baseline', LEVEL"
{ FASTML_SIMD=avx2 "$emulated" -c "import fastml" 2>&1 || true; } | grep "cannot run"

# polars' usual build needs AVX2.
"$python" -m pip install -q --upgrade --target build/no-avx "polars[rtcompat]"
PYTHONPATH=$checkout/build/no-avx test_kernels "$emulated" "${few[@]}" "$@"
