"""Whole programs under the accelerator."""

import re

import pytest

from tests.programs import WITHOUT_SKLEARN, run

PROGRAM = """
import atexit, importlib, pickle, sys
import joblib, installed, mine
import sklearn as sk
import sklearn.naive_bayes
from sklearn import tree
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import *
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

def owners(*classes):
    return {cls.__module__.partition(".")[0] for cls in classes}

by_name = getattr(importlib.import_module("sklearn.neighbors"), "NearestNeighbors")
assert owners(Ridge, tree.DecisionTreeClassifier, sk.naive_bayes.GaussianNB, by_name, mine.Ridge) == {"fastml"}
assert owners(Pipeline, type(make_pipeline(Ridge())), StandardScaler) == {"fastml"}
assert owners(installed.Ridge, installed.by_attribute(), sklearn.linear_model._ridge.Ridge) == {"sklearn"}
assert owners(KMeans, MinMaxScaler, NotFittedError, sk.base.BaseEstimator, KernelRidge) == {"sklearn"}
assert type(pickle.loads(pickle.dumps(installed.GaussianNB()))) is installed.GaussianNB

class Mine(Ridge):
    def predict(self, X):
        return super().predict(X)

X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
for model in KMeans(2), KernelRidge(), Mine(), make_pipeline(StandardScaler(), tree.DecisionTreeClassifier()):
    model.fit(X, y).predict(X)
tree.DecisionTreeRegressor().fit(X, y, sample_weight=[1, 1, 1, -0.5])
joblib.dump(model, sys.argv[1])

def in_worker(depth):
    return tree.export_text(sk.base.clone(model).fit(X, y)[-1]), Mine(depth), Ridge

text, mine, cls = joblib.Parallel(2)([joblib.delayed(in_worker)(1)])[0]
assert (text, type(mine), cls) == (tree.export_text(model[-1]), Mine, Ridge)
atexit.register(lambda: print(len(pickle.dumps(Mine())) > 0))
"""
INSTALLED = """
import sklearn.linear_model
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

def by_attribute():
    return sklearn.linear_model.Ridge
"""
LOAD = "import joblib, sys; model = joblib.load(sys.argv[1]); print(type(model[-1]).__module__, model.predict([[2.5]]))"


def test_a_program_gets_our_names_and_its_pickle_loads_without_the_accelerator(tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "installed.py").write_text(INSTALLED)
    (tmp_path / "mine.py").write_text(INSTALLED)
    (script := tmp_path / "program.py").write_text(f"import sys; sys.path.append({str(packages)!r})" + PROGRAM)
    saved = tmp_path / "model.joblib"
    done = run("-m", "fastml.accel", "--report", "--exclude", "sklearn.cluster,MinMaxScaler", script, saved)
    assert done.stdout == "True\n"
    for line in (
        r"Pipeline +fastml +2 +[\d.]+$",
        r"DecisionTreeClassifier +fastml +2 +[\d.]+$",
        r"KMeans +scikit-learn +2 +[\d.]+ +excluded$",
        r"KernelRidge +scikit-learn +2 +[\d.]+ +fastml lacks it$",
        r"Mine +scikit-learn +2 +[\d.]+ +a subclass of Ridge$",
        r"DecisionTreeRegressor +scikit-learn +1 +[\d.]+ +fastml raised ValueError: Negative",
    ):
        assert re.search(f"^{line}", done.stderr, re.MULTILINE), done.stderr
    assert run("-c", WITHOUT_SKLEARN + LOAD, saved).stdout == "fastml.tree [1]\n"


FAILING = """
import sys
print(__name__, __file__, __package__, sys.argv, sys.path[0], sys.modules["__main__"].__dict__ is globals())
def end():
    if sys.argv[1] == "--report":
        sys.exit(3)
    raise {"interrupt": KeyboardInterrupt, "-m": KeyError("k")}[sys.argv[1]]
end()
"""


@pytest.mark.parametrize(
    "command",
    [
        ["tool/__main__.py", "--report", "--", "-h"],
        ["tool/__main__.py", "-m", "x"],
        ["tool/__main__.py", "interrupt"],
        ["-m", "tool", "--report", "--", "x"],
        ["-m", "absent"],
    ],
)
def test_arguments_status_and_tracebacks_are_as_without_it(tmp_path, command):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "__main__.py").write_text(FAILING)
    plain, ours = (run(*start, *command, check=False, cwd=tmp_path) for start in ([], ["-m", "fastml.accel"]))
    assert plain.returncode
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)


def test_a_mistyped_exclusion_is_refused():
    from fastml.accel._selection import exclude_from_acceleration

    for entry in ("KMean", "sklearn.trees", "cluster.Ridge", ""):
        with pytest.raises(ValueError, match="scikit-learn has no such module, class or function"):
            exclude_from_acceleration([entry])


@pytest.mark.slow
def test_a_notebook_loads_it_as_an_extension_after_scikit_learn(tmp_path):
    cells = ["import sklearn.cluster", "%load_ext fastml.accel", "print(sklearn.cluster.KMeans.__module__)"]
    program = f"import IPython; shell = IPython.InteractiveShell(); [shell.run_cell(cell) for cell in {cells}]"
    assert run("-c", program, IPYTHONDIR=str(tmp_path)).stdout == "fastml.accel\n"
