"""Builds the kernels. Everything else about the package is in pyproject.toml."""

import gc
import os
import platform
import re
import shlex
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "fastml._kernels"
SOURCES = Path("fastml/_kernels")
HEADER = SOURCES / "common/simd.h"
SHARED_RUNTIME = f"{PACKAGE}._cython_runtime"  # memoryview support, compiled once instead of in every kernel

# No contraction: an exact formula must round the same way on every instruction set.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv", "-Wno-psabi", "-Wno-unused"]
# A tile's 24 sums stay in registers only if GCC unrolls every loop over them. Clang ignores this.
FLAGS += ["--param=max-completely-peel-times=24", "-Wno-unused-command-line-argument"]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
X86_LEVELS = {"avx2": AVX2, "avx512": AVX512, "avx512vnni": [*AVX512, "-mavx512vnni"]}
# Apple's default target has the dot product, and its compiler would also pass the flag to a universal build's x86 half.
ARM_LEVELS = {"dotprod": [] if sysconfig.get_platform().startswith("macosx") else ["-march=armv8.2-a+dotprod"]}
LEVEL_FLAGS = {"baseline": [], **X86_LEVELS, **ARM_LEVELS, "portable512": ["-DVECTOR_BYTES=64", "-O1"]}
# For each level that changes only a few kernels: the word with which those ask for it, and the level of the others.
PARTIAL_LEVELS = {"avx512vnni": ("vnni", "avx512"), "dotprod": ("dotprod", "baseline")}

IS_ARM = sysconfig.get_platform().endswith(("aarch64", "arm64")) or platform.machine() == "arm64"
IS_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64")) and not IS_ARM
ALL_LEVELS = ["baseline", *(X86_LEVELS if IS_X86 else ARM_LEVELS if IS_ARM else [])]

# A switch for developers, as is FASTML_BUILD_LEVELS. docs/development.md describes both.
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
    "freethreading_compatible": True,  # no kernel relies on the GIL to keep threads apart
}


def runnable_levels() -> list[str]:
    """Return the levels that this processor runs, best last, from the macros that the compiler defines for it."""
    if not IS_X86:
        return ALL_LEVELS  # Arm's second level adds only two kernels, and import skips one that cannot run
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    macros = subprocess.check_output([*compiler, "-march=native", "-dM", "-E", "-x", "c", os.devnull], text=True)
    runs = (level for level, flags in X86_LEVELS.items() if all(f"__{f[2:].upper()}__" in macros for f in flags))
    return ["baseline", *runs]


def requested_levels() -> list[str]:
    """Return the levels to build: all of this architecture's, unless FASTML_BUILD_LEVELS names some."""
    levels = []
    for name in os.environ.get("FASTML_BUILD_LEVELS", "").split() or ALL_LEVELS:
        if name == "native":
            levels += runnable_levels()[-1:]
        elif name == "runnable":
            levels += runnable_levels()
            if "avx512" not in levels:
                levels.append("portable512")  # so that the 512-bit logic can be tested on any processor
        else:
            levels.append(name)
    levels += [PARTIAL_LEVELS[level][1] for level in levels if level in PARTIAL_LEVELS]
    return [level for level in LEVEL_FLAGS if level in levels]


LEVELS = requested_levels()


def levels_of(source: Path) -> list[str]:
    """Return the levels for which a kernel is compiled, as its first line declares, or none if one build serves all.

    `# build: simd` asks for each vector width, and `# build: simd, vnni, dotprod` for those partial levels too.
    """
    declared = re.match(r"# build: (simd.*)\n", source.read_text("utf-8"))
    words = declared[1].split(", ") if declared else []
    return [level for level in LEVELS if (PARTIAL_LEVELS[level][0] if level in PARTIAL_LEVELS else "simd") in words]


def build_of(translated: Extension, name: str, flags: list[str]) -> Extension:
    return Extension(
        name,
        translated.sources,
        include_dirs=[str(HEADER.parent)],
        depends=[str(HEADER)],
        extra_compile_args=FLAGS + flags + (SANITIZERS if IS_SANITIZED else []),
        extra_link_args=SANITIZERS if IS_SANITIZED else [],
    )


def extensions() -> list[Extension]:
    """Translate each kernel to C once, and list a build of it for each level that changes its code."""
    sources = {".".join(path.with_suffix("").parts): path for path in sorted(SOURCES.rglob("*.pyx"))}
    builds = []
    for translated in cythonize(
        [*(Extension(name, [str(path)]) for name, path in sources.items()), Extension(SHARED_RUNTIME, [])],
        build_dir="build/c",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_RUNTIME,
        nthreads=os.cpu_count(),
        quiet=True,
    ):
        package, _, stem = translated.name.rpartition(".")
        if translated.name == SHARED_RUNTIME:
            builds.append(build_of(translated, translated.name, ["-O1"]))
        elif levels := levels_of(sources[translated.name]):
            builds += [build_of(translated, f"{package}.{level}.{stem}", LEVEL_FLAGS[level]) for level in levels]
        else:
            builds.append(build_of(translated, translated.name, []))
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
        for extension in self.extensions:
            Path(*extension.name.split(".")[:-1]).mkdir(exist_ok=True)
        super().copy_extensions_to_source()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Cython would spend a quarter of its time collecting garbage
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
