"""Builds the benchmarks' small C programs."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def load_c(name: str) -> ctypes.CDLL:
    """Compile a C file of this folder for this processor, and load it."""
    with tempfile.TemporaryDirectory() as folder:
        compiler, built = shlex.split(os.environ.get("CC", "cc")), f"{folder}/library.so"
        flags = ["-O3", "-march=native", "-shared", "-fPIC", "-I", str(HERE.parent / "fastml/_kernels/common")]
        subprocess.run([*compiler, *flags, str(HERE / name), "-o", built], check=True)
        return ctypes.CDLL(built)
