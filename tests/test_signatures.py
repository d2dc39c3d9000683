"""Every public function, class and method takes what scikit-learn's does. Each difference is listed here."""

import importlib
import inspect

import pytest

import fastml
from fastml._core.compat import routing

OWN_NAMES = {"show_config", "PerformanceWarning", "MixedNB", "entropy", "gini", "gini_index", "information_gain"}
OWN_NAMES |= {"from_sklearn", "to_sklearn"}
ALSO_IN_METRICS = {"cosine_distances", "cosine_similarity", "manhattan_distances"}  # theirs are in `pairwise` alone
OWN_SETTINGS = {"config_context", "set_config"}  # docs/settings.md

DESCENT = ["optimizer", "batch_size", "momentum", "beta_1", "beta_2", "rho", "optimizer_epsilon", "record_path"]
OWN_PARAMETERS = {
    "KMeans": ["metric"],
    "DecisionTreeClassifier": ["categorical_features", "max_bins"],
    "DecisionTreeRegressor": ["categorical_features", "max_bins"],
    "ExtraTreesClassifier": ["categorical_features"],
    "ExtraTreesRegressor": ["categorical_features", "keep_targets"],
    "RandomForestClassifier": ["categorical_features", "max_bins"],
    "RandomForestRegressor": ["categorical_features", "max_bins", "keep_targets"],
    **{name: ["penalty_factor"] for name in ("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV")},
    **{name: ["penalty_factor"] for name in ("lasso_path", "enet_path")},
    **{f"{name}.path": ["penalty_factor"] for name in ("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV")},
    "Perceptron": DESCENT,
    "SGDClassifier": DESCENT,
    "SGDRegressor": DESCENT,
    "AgglomerativeClustering.fit_predict": ["**"],
    **{f"GaussianMixture.{method}": ["sample_weight"] for method in ("fit", "fit_predict", "score", "aic", "bic")},
    "HDBSCAN.fit_predict": ["**"],
    "MissingIndicator.fit_transform": ["**"],
}


def public_pairs():
    for path in ["", *(f".{name}" for name in fastml._PUBLIC_MODULES if name not in ("accel", "plot"))]:
        ours, theirs = (importlib.import_module(library + path) for library in ("fastml", "sklearn"))
        for name in ours.__all__:
            if callable(getattr(ours, name)) and not (path == ".metrics" and name in ALSO_IN_METRICS):
                yield name, getattr(ours, name), getattr(theirs, name, None)


def methods(cls):
    return {name for name in dir(cls) if not name.startswith("_") and inspect.isroutine(getattr(cls, name))}


def parameters(function):
    """The name of `*args` or `**kwargs` is nothing that a caller can see."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    listed = inspect.signature(function).parameters.values()
    return [(stars.get(each.kind, each.name), each.kind, repr(each.default)) for each in listed]


SHARED = {
    name: (ours, theirs)
    for name, ours, theirs in public_pairs()
    if theirs and name not in OWN_SETTINGS and not (inspect.isclass(ours) and issubclass(ours, Exception))
}
CLASSES = {name: pair for name, pair in SHARED.items() if inspect.isclass(pair[0])}
CALLABLES = SHARED | {
    f"{name}.{method}": (getattr(ours, method), getattr(theirs, method))
    for name, (ours, theirs) in CLASSES.items()
    for method in sorted(methods(ours) & methods(theirs))
    if not method.endswith("_request")  # their keywords are compared below
}


def test_our_own_names_are_those_listed():
    assert {name for name, _, theirs in public_pairs() if theirs is None} == OWN_NAMES
    assert OWN_PARAMETERS.keys() <= CALLABLES.keys()


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_have_the_same_order_kinds_and_defaults(name):
    ours, theirs = map(parameters, CALLABLES[name])
    own = OWN_PARAMETERS.get(name, [])
    added = [each for each in ours if each[0] in own]
    assert [each[0] for each in added] == own
    assert all(kind >= inspect.Parameter.KEYWORD_ONLY for _, kind, _ in added)
    assert [each for each in ours if each not in added] == theirs


@pytest.mark.parametrize("name", CLASSES)
def test_no_method_is_absent(name):
    ours, theirs = map(methods, CLASSES[name])
    assert theirs <= ours


@pytest.mark.parametrize("name", [name for name, (_, theirs) in CLASSES.items() if hasattr(theirs, "fit")])
def test_the_same_metadata_can_be_requested(name):
    ours, theirs = CLASSES[name]
    for method in routing.METHODS:
        setter = getattr(theirs, f"set_{method}_request", None)
        expected = set(inspect.signature(setter).parameters) - {"self"} if setter else set()
        own = set(OWN_PARAMETERS.get(f"{name}.{method}", [])) - {"**"}
        assert routing.default_requests(ours, method).keys() == expected | own
