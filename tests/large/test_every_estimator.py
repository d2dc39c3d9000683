"""Whatever meets Dask input either keeps it in chunks or refuses it by name."""

import inspect
from importlib import import_module

import dask
import dask.array as da
import dask.dataframe
import pytest
from scipy.sparse import csr_array

import fastml
from tests.promises.subjects import QUESTIONS, SUBJECTS, counts, new, takes_documents, takes_only_labels

X, y, _ = counts(4000)
NAMES = [name for module in fastml._PUBLIC_MODULES for name in import_module(f"fastml.{module}").__all__]


@pytest.fixture(autouse=True)
def no_gathering(monkeypatch):
    def gather(self, *arguments, **options):
        raise AssertionError("a whole Dask collection was gathered")

    for kind in (da.Array, dask.dataframe.DataFrame, dask.dataframe.Series):
        for name in ("__array__", "compute", "__iter__"):
            monkeypatch.setattr(kind, name, gather, raising=False)


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except (TypeError, ValueError) as error:
        message = str(error)
    assert "Dask" in message, message
    assert any(name in message for name in NAMES), message
    return None


@pytest.mark.filterwarnings("ignore::fastml.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("is_frame", [False, True])
@pytest.mark.parametrize("name", SUBJECTS)
def test_an_estimator(name, is_frame):
    rows, labels = da.from_array(X, (2000, 4)), da.from_array(y, 2000)
    rows = rows.to_dask_dataframe() if is_frame else rows
    if takes_only_labels(new(name)):
        attempt(new(name).fit, labels)
        attempt(new(name).fit(y).transform, labels)
        return
    if takes_documents(new(name)):
        texts = da.from_array(y.astype(str), 2000)
        texts = texts.to_dask_dataframe() if is_frame else texts
        assert attempt(new(name).fit, texts) is attempt(new(name).fit(["one word"] * 2).transform, texts) is None
        return
    attempt(new(name).fit, rows, labels)
    model = new(name).fit(X[:100], y[:100])
    for question in filter(lambda question: hasattr(model, question), QUESTIONS):
        answer = attempt(getattr(model, question), rows)
        assert answer is None or dask.is_dask_collection(answer[0] if type(answer) is tuple else answer)


@pytest.mark.parametrize("name", ["KMeans", "NearestNeighbors", "StandardScaler", "DecisionTreeClassifier"])
def test_sparse_chunks_are_refused_as_such(name):
    model = new(name).set_params(max_bins=8) if "Tree" in name else new(name)
    with pytest.raises(TypeError, match="cannot take Dask input with sparse chunks"):
        model.fit(da.from_array(X, (2000, 4)).map_blocks(csr_array), y)


FUNCTIONS = [
    function
    for module in (fastml.metrics, fastml.metrics.pairwise, fastml.preprocessing, fastml.cluster, fastml.neighbors)
    for function in (getattr(module, name) for name in module.__all__)
    if inspect.isfunction(function)
    and next(iter(inspect.signature(function).parameters), "") in ("X", "y_true", "labels_true")
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function(function):
    rows, labels = da.from_array(X, (2000, 4)), da.from_array(y % 2, 2000)
    needed = [
        p for p in inspect.signature(function).parameters.values() if p.default is p.empty and p.kind != p.VAR_KEYWORD
    ]
    values = {p.name: rows if p.name in "XY" else labels if p.name.startswith(("y", "labels")) else 1 for p in needed}
    values |= {"y_proba": labels} if "y_proba" in inspect.signature(function).parameters else {}
    attempt(lambda: list(answer) if inspect.isgenerator(answer := function(**values)) else answer)


@pytest.mark.parametrize("name", ["cross_val_score", "cross_val_predict", "cross_validate"])
def test_cross_validation(name):
    assert attempt(getattr(fastml.model_selection, name), new("Ridge"), da.from_array(X, (2000, 4)), y) is None
