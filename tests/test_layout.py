"""The rules of docs/architecture.md."""

import ast
import functools
import graphlib
import importlib.util
import re
import shutil
from collections import Counter

import fastml
from tests.programs import ROOT, run

# The families that each family may import. Everything else that it needs is in a lower layer.
FAMILIES = {
    "cluster": set(),
    "datasets": set(),
    "decomposition": set(),
    "dummy": set(),
    "ensemble": {"tree", "dummy"},  # gradient boosting starts from a constant model
    "feature_extraction": set(),
    "impute": set(),
    "linear_model": set(),
    "mixture": {"cluster"},  # EM starts from K-Means
    "naive_bayes": {"linear_model"},  # a class's log-likelihood is a linear score, or is predicted like one
    "neighbors": set(),
    "preprocessing": set(),
    "svm": {"linear_model"},
    "tree": set(),
    "utils": set(),
}
LAYERS = [
    {"_kernels"},
    {"_core", "exceptions"},
    {"_distances", "_linalg"},
    {"metrics", "base"},
    set(FAMILIES),
    {"_composite", "compose", "inspection", "model_selection", "pipeline"},
    {"plot", "_conversion", "accel"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
MAX_FILES = 40

PACKAGE = ROOT / "fastml"
KERNELS = PACKAGE / "_kernels"
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path != PACKAGE / "__init__.py"
}


def part_of(module):
    return module.split(".")[1]


@functools.cache
def nodes(module):
    return list(ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))))


def imported_by(module):
    """Full names, from anywhere in the file, inside functions too."""
    package = ".".join(SOURCES[module].relative_to(ROOT).parts[:-1])
    for node in nodes(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def importers_of(pattern):
    return {module for module in SOURCES for name in imported_by(module) if re.match(pattern, name)}


OWN_IMPORTS = [(module, name) for module in SOURCES for name in imported_by(module) if name.startswith("fastml.")]


def test_each_layer_imports_only_from_those_below():
    assert [pair for pair in OWN_IMPORTS if HEIGHT[part_of(pair[1])] > HEIGHT[part_of(pair[0])]] == []


def test_families_import_each_other_as_declared_and_without_cycles():
    found = {family: set() for family in FAMILIES}
    for importer, imported in (map(part_of, pair) for pair in OWN_IMPORTS):
        if importer != imported and {importer, imported} <= FAMILIES.keys():
            found[importer].add(imported)
    assert found == FAMILIES
    graphlib.TopologicalSorter(FAMILIES).prepare()  # raises CycleError


def test_no_modules_import_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter()
    for module, name in OWN_IMPORTS:
        graph.add(module, name if name in SOURCES else name.rpartition(".")[0])
    graph.prepare()  # raises CycleError


def test_no_folder_is_crowded():
    sources = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".h")]
    assert {folder for folder, n in Counter(path.parent for path in sources).items() if n > MAX_FILES} == set()


def test_only_the_core_asks_where_rows_lie():
    for module in SOURCES.keys() - {module for module in SOURCES if part_of(module) == "_core"}:
        text = SOURCES[module].read_text("utf-8")
        asks = r"\b(is_dask|is_mapped|dataset_type|MappedDataset|np\.memmap)\b|isinstance\([^()]*Dataset\b"
        assert not re.search(rf"{asks}|\b(Dask|Memory)Dataset\(", text), module


def test_a_family_chooses_its_distributed_algorithm_in_one_place():
    calls = [(module, node) for module in SOURCES for node in nodes(module) if isinstance(node, ast.Call)]
    counts = Counter(part_of(module) for module, call in calls if getattr(call.func, "id", None) == "dispatch")
    assert set(counts.values()) == {1}, counts


def test_tasks_are_made_only_by_the_core_and_by_distributed_algorithms():
    users = importers_of(r"(dask|fastml\._core\.data\.(dask|tasks))(\.|$)")
    assert {module for module in users if not re.search(r"\._core\.data\.|\._?distributed", module)} == set()


def test_only_the_bridge_imports_scikit_learn():
    assert importers_of(r"sklearn\b") == {"fastml._core.compat.bridge"}


def test_only_what_draws_imports_matplotlib():
    assert set(map(part_of, importers_of(r"matplotlib\b"))) == {"_core", "metrics", "plot", "tree"}


def test_kernels_import_nothing_from_above_and_have_stubs():
    sources = list(KERNELS.rglob("*.pyx"))
    assert sources
    assert all(path.with_suffix(".pyi").exists() for path in sources)
    for path in [*sources, *KERNELS.rglob("*.pxd")]:
        assert not re.search(r"^\s*(from|c?import) +(\.\.\.|fastml)|\b_mm\d*_", path.read_text(), re.MULTILINE)


def test_a_first_program_loads_only_numpy_and_changes_nothing():
    program = """
import os, sys, threading, warnings, numpy
before = dict(os.environ), list(warnings.filters), numpy.geterr(), threading.active_count()
loaded = set(sys.modules)
from fastml.neighbors import KNeighborsClassifier
KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).score([[0]], [0])
assert before == (dict(os.environ), warnings.filters, numpy.geterr(), threading.active_count())
new = {name.partition(".")[0] for name in set(sys.modules) - loaded if "cython" not in name}
print(sorted(new - sys.stdlib_module_names - {"numpy", "_missing_stdlib_info"}))  # a part of Python 3.15
"""
    assert run("-c", program).stdout.strip() == "['fastml']"


def test_a_checkout_that_is_not_built_says_what_to_do(tmp_path):
    shutil.copytree(ROOT / "fastml", tmp_path / "fastml", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    assert "start Python in another folder" in run("-c", "import fastml", check=False, cwd=tmp_path).stderr


def test_no_import_loads_numpys_random_module():
    """NumPy loads it on first use, and it is slow to load. An annotation that names it must be in quotes."""
    modules = ", ".join(f"fastml.{name}" for name in fastml._MODULES)
    program = f"import sys, {modules}; print('numpy.random' in sys.modules)"
    assert run("-c", program).stdout.strip() == "False"


def test_no_text_points_to_a_file_of_the_manual():
    """An installed package does not have them."""
    assert [module for module, path in SOURCES.items() if re.search(r"\bdocs/\w", path.read_text("utf-8"))] == []
