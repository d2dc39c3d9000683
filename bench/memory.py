"""Peak resident memory, which counts every library's native allocations alike. Linux with glibc only."""

import ctypes
import gc
import platform
from collections.abc import Callable
from pathlib import Path


def _status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def peak_extra_bytes(call: Callable[[], object]) -> int | None:
    if platform.libc_ver()[0] != "glibc":
        call()
        return None
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status_bytes("VmRSS")
    call()
    return _status_bytes("VmHWM") - before
