#!/usr/bin/env bash
# Builds the kernels with bounds checks, AddressSanitizer and UBSan, and tests them. Arguments go to pytest. Needs GCC.
source scripts/common.sh

FASTML_BUILD_SANITIZED=1 FASTML_BUILD_LEVELS=${FASTML_BUILD_LEVELS:-avx2} build_apart build/sanitize

# Python is not instrumented, so the runtime is loaded ahead of it, with the C++ library whose exceptions it wraps.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export LD_PRELOAD
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1 # Python frees little at exit
export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1

# A report would be lost if pytest captured the file descriptors. AddressSanitizer's own memory spoils measurements.
test_kernels "$python" --capture=sys -k "not needs_the_memory" tests/promises/test_damage.py "$@"
