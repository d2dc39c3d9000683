"""Builds the kernels. Everything else about the package is in pyproject.toml."""

import os
import platform
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "fastml._kernels"
SOURCES = Path("fastml/_kernels")
VECTOR_KERNELS = {
    "affine",
    "assign",
    "assign_few",
    "assign_sparse",
    "centroids",
    "cluster_sums",
    "codes",
    "counts",
    "descent",
    "exact",
    "gradient",
    "gram",
    "kdsearch",
    "likelihoods",
    "moments",
    "postings",
    "products",
    "scores",
    "screen",
    "seeding",
    "shortlist",
}
SHARED_RUNTIME = f"{PACKAGE}._cython_runtime"  # memoryview support, compiled once instead of in every kernel

# No contraction: an exact formula must round the same way on every instruction set.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv", "-Wno-psabi", "-Wno-unused"]
# A tile's 24 sums stay in registers only if GCC unrolls every loop over them. Clang ignores this.
FLAGS += ["--param=max-completely-peel-times=24", "-Wno-unused-command-line-argument"]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
X86_LEVELS = {"avx2": AVX2, "avx512": AVX512, "avx512vnni": [*AVX512, "-mavx512vnni"]}
LEVEL_FLAGS = {"baseline": [], **X86_LEVELS, "portable512": ["-DVECTOR_BYTES=64", "-O1"]}
IS_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64")) and platform.machine() != "arm64"

# Two switches for developers, which docs/development.md describes.
LEVELS = os.environ.get("FASTML_BUILD_LEVELS", "").split() or ["baseline", *(X86_LEVELS if IS_X86 else [])]
IS_SANITIZED = bool(os.environ.get("FASTML_BUILD_SANITIZED"))
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-O1", "-g1"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_SANITIZED,
    "show_performance_hints": not IS_SANITIZED,  # each bounds check would draw one
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "binding": False,
}


def build_of(translated: Extension, name: str, flags: list[str]) -> Extension:
    return Extension(
        name,
        translated.sources,
        include_dirs=[str(SOURCES)],
        depends=[str(SOURCES / "simd.h")],
        extra_compile_args=FLAGS + flags + (SANITIZERS if IS_SANITIZED else []),
        extra_link_args=SANITIZERS if IS_SANITIZED else [],
    )


def extensions() -> list[Extension]:
    """Each kernel is translated to C once, and a vector kernel is compiled once per instruction set."""
    kernels = [Extension(f"{PACKAGE}.{path.stem}", [str(path)]) for path in sorted(SOURCES.glob("*.pyx"))]
    builds = []
    for translated in cythonize(
        [*kernels, Extension(SHARED_RUNTIME, [])],
        build_dir="build/c",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_RUNTIME,
        nthreads=os.cpu_count(),
    ):
        stem = translated.name.rpartition(".")[2]
        if stem in VECTOR_KERNELS:
            builds += [build_of(translated, f"{PACKAGE}.{level}.{stem}", LEVEL_FLAGS[level]) for level in LEVELS]
        else:
            builds.append(build_of(translated, translated.name, ["-O1"] if translated.name == SHARED_RUNTIME else []))
    return builds


class BuildKernels(build_ext):
    """Compiles in parallel, giving each build of a C file an object folder of its own."""

    def build_extensions(self) -> None:
        def build(extension: Extension) -> None:
            command: Any = object.__new__(type(self))
            vars(command).update(vars(self), build_temp=os.path.join(self.build_temp, extension.name))
            command.build_extension(extension)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(build, self.extensions))

    def copy_extensions_to_source(self) -> None:
        for level in LEVELS:
            (SOURCES / level).mkdir(exist_ok=True)
        super().copy_extensions_to_source()


if __name__ == "__main__":
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
