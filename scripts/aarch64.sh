#!/usr/bin/env bash
# Cross-compiles for aarch64 and runs the kernel tests under emulation. Arguments go to pytest.
# Needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user. Downloads stay in build/aarch64.
source scripts/common.sh
work=$checkout/build/aarch64
root=$work/root

# Debian's arm64 Python, fetched by an apt whose state is our own, so that the system is left alone.
if [ ! -e "$work/root.done" ]; then
    mkdir -p "$work"/apt/{lists,archives}/partial
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
        -o Dir::State="$work/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    touch "$work/root.done"
fi
version=$(readlink "$root/usr/bin/python3")
version=${version#python}

if ! cmp -s pyproject.toml "$work/packages/pyproject.toml"; then
    rm -rf "$work/packages"
    "$python" -m pip install -q --target "$work/packages" --only-binary :all: --python-version "$version" \
        --platform=manylinux{2014,_2_{24..28}}_aarch64 -r .venv/ready.txt --group test
    cp pyproject.toml "$work/packages"
fi

_PYTHON_HOST_PLATFORM=linux-aarch64 SETUPTOOLS_EXT_SUFFIX=.so \
    CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
    CFLAGS="-Wall -DNDEBUG -I$root/usr/include/python$version -idirafter $root/usr/include" \
    build_apart "$work/tree"

# Not through PYTHONPATH, which tests replace in the processes that they start.
mkdir -p "$root/usr/lib/python3/dist-packages"
echo "$work/packages" >"$root/usr/lib/python3/dist-packages/packages.pth"

# Emulates the processor $1, on which fastml must choose the level $2.
emulate() {
    echo "== $2, on $1"
    write_emulated_python "$root/usr/bin/python" "$root/usr/bin/python3" qemu-aarch64 -L "$root" -cpu "$1"
    "$root/usr/bin/python" -c "from fastml._kernels import LEVEL; assert LEVEL == '$2', LEVEL"
}

emulate cortex-a72 baseline
test_kernels "$root/usr/bin/python" "${few[@]}" "$@"

# This level changes only the screens, so their tests run whole.
emulate neoverse-n1 dotprod
"$root/usr/bin/python" -m pytest -q tests/test_instruction_sets.py tests/distances/test_byte_screens.py "$@"
"$root/usr/bin/python" -m pytest -q tests/distances/test_many_neighbours.py --cases=2 "$@"
