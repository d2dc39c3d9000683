#!/usr/bin/env bash
# Compiles and links every kernel for macOS on arm64, with Zig's Clang and its copy of the system's headers.
# Nothing is run. Python's headers are this machine's, whose type sizes are the same.
source scripts/common.sh
zig="$python -m ziglang cc -target aarch64-macos.11.0"

_PYTHON_HOST_PLATFORM=macosx-11.0-arm64 SETUPTOOLS_EXT_SUFFIX=.so FASTML_BUILD_LEVELS='' \
    CC=$zig LDSHARED="$zig -shared -undefined dynamic_lookup" CFLAGS="-Wall -DNDEBUG" \
    build_apart build/macos

"$python" - <<'END'
from pathlib import Path

MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")
sources = sorted(Path("fastml").rglob("*.pyx"))
for source in sources:
    builds = list(source.parent.rglob(f"{source.stem}.so"))
    assert builds and all(build.read_bytes().startswith(MACH_O_ARM64) for build in builds), source
assert Path("fastml/_kernels/distances/dotprod/screen.so").exists()
print(f"{len(sources)} kernels are built for macOS on arm64.")
END
