"""The rules of docs/architecture.md."""

import ast
import importlib.util
import re
import shutil

import pytest

import fastml
from tests.programs import ROOT, run

LAYERS = [
    {"_kernels"},
    {"_core", "exceptions"},
    {"_distances"},
    {"metrics"},
    {"base"},
    {"cluster", "neighbors", "datasets", "impute", "linear_model", "naive_bayes", "preprocessing", "tree"},
    {"_composite", "compose", "model_selection", "pipeline"},
    {"plot"},
]
FAMILIES = LAYERS[5]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
SOURCES = sorted(path for path in (ROOT / "fastml").rglob("*.py") if path != ROOT / "fastml/__init__.py")
KERNELS = ROOT / "fastml/_kernels"


def imported_by(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_each_layer_imports_only_from_those_below():
    for path in SOURCES:
        own = path.relative_to(ROOT / "fastml").parts[0].removesuffix(".py")
        for name in imported_by(path):
            if name[0] == "fastml" and name[1] != own:
                assert HEIGHT[name[1]] <= HEIGHT[own] - (own in FAMILIES), f"{path} imports {'.'.join(name)}"


def test_only_the_bridge_imports_scikit_learn():
    assert {path.name for path in SOURCES for name in imported_by(path) if name[0] == "sklearn"} == {"bridge.py"}


def test_kernels_import_nothing_from_above_and_have_stubs():
    for path in KERNELS.glob("*.pyx"):
        assert path.with_suffix(".pyi").exists()
    for path in [*KERNELS.glob("*.pyx"), *KERNELS.glob("*.pxd")]:
        assert not re.search(r"^\s*(from|c?import) +(\.\.|fastml)|\b_mm\d*_", path.read_text(), re.MULTILINE)


def test_a_first_program_loads_only_numpy_and_changes_nothing():
    program = """
import os, sys, threading, warnings, numpy
before = dict(os.environ), list(warnings.filters), numpy.geterr(), threading.active_count()
loaded = set(sys.modules)
from fastml.neighbors import KNeighborsClassifier
KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).score([[0]], [0])
assert before == (dict(os.environ), warnings.filters, numpy.geterr(), threading.active_count())
new = {name.partition(".")[0] for name in set(sys.modules) - loaded if "cython" not in name}
print(sorted(new - sys.stdlib_module_names - {"numpy"}))
"""
    assert run("-c", program).stdout.strip() == "['fastml']"


@pytest.mark.parametrize("module", fastml._MODULES)
def test_public_names_are_documented(module):
    module = getattr(fastml, module)
    assert all(getattr(module, name).__doc__ for name in module.__all__)


def test_a_checkout_that_is_not_built_says_what_to_do(tmp_path):
    shutil.copytree(ROOT / "fastml", tmp_path / "fastml", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    assert "start Python in another folder" in run("-c", "import fastml", check=False, cwd=tmp_path).stderr
