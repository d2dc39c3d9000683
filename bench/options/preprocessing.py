"""Scalers, encoders, polynomials, imputers and composites, and the baselines and helpers of an ordinary job."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..workload import Library
from .case import Case, estimator_cases, mean_size, written
from .tables import FORMS, Data, diamonds, table

N_ROWS = 50_000
DENSE = ("dense", "frame")
CATEGORY_FORMS = ("objects", "integers", "frame", "categorical", "polars", "Arrow")
GRADES = ["cut", "color", "clarity"]


def held_as(form: str, frame: pd.DataFrame) -> Any:
    import polars
    import pyarrow

    holders: dict[str, Callable[[], Any]] = {
        "frame": lambda: frame,
        "objects": lambda: frame.to_numpy(object),
        "integers": lambda: frame.apply(lambda column: column.factorize()[0]).to_numpy(),
        "categorical": lambda: frame.astype("category"),
        "polars": lambda: polars.from_pandas(frame),
        "Arrow": lambda: pyarrow.table(frame),
    }
    return holders[form]()


@functools.cache
def categories(form: str, n_rows: int) -> Data:
    return table("dense", n_rows)._replace(X=held_as(form, diamonds()[GRADES][:n_rows]))


@functools.cache
def with_gaps(form: str, n_rows: int) -> Data:
    """Return the sweep's rows, or with "text" the diamonds' grades, with a twentieth of the stored values missing."""
    rng = np.random.default_rng(0)
    data = categories("frame", n_rows) if form == "text" else table(form, n_rows)
    if form == "sparse":
        X = data.X[:, :2000]  # scikit-learn loops over the columns in Python
        X.data[rng.random(X.nnz) < 0.05] = np.nan
        return data._replace(X=X)
    is_missing = rng.random(data.X.shape) < 0.05
    return data._replace(X=np.where(is_missing, np.nan, data.X) if form == "dense" else data.X.mask(is_missing))


def transformer_cases(path: str, option_sets: list[dict[str, Any]], n_rows: int = N_ROWS, **more: Any) -> list[Case]:
    return estimator_cases(path, option_sets, n_rows=n_rows, **{"methods": ["fit_transform"], **more})


def encoding_labels(name: str, options: dict[str, Any], form: str, library: Library) -> Callable[[], Any]:
    X = categories(form, N_ROWS).X
    y = X["clarity"] if form == "frame" else X[:, -1]
    return lambda: getattr(library.preprocessing, name)(**options).fit_transform(y)


def inverting(name: str, options: dict[str, Any], library: Library) -> Callable[[], Any]:
    encoder = getattr(library.preprocessing, name)(**options)
    return functools.partial(encoder.inverse_transform, encoder.fit_transform(categories("integers", 10_000).X))


def by_column(options: dict[str, Any], n_rows: int, form: str, library: Library) -> Callable[[], Any]:
    steps, X = library.preprocessing, diamonds().drop(columns="price")[:N_ROWS]
    entries = [("numbers", steps.StandardScaler(), ["carat", "x", "y"]), ("grades", steps.OneHotEncoder(), GRADES)]
    transformer = library.compose.ColumnTransformer(entries, remainder="passthrough", **options)
    if n_rows == N_ROWS:
        return functools.partial(transformer.fit_transform, held_as(form, X))
    return functools.partial(transformer.fit(held_as(form, X)).transform, held_as(form, X[:n_rows]))


def one_row_of_dummies(form: str, library: Library) -> Callable[[], Any]:
    X = pd.get_dummies(diamonds()[:2000].astype({"x": str, "y": str, "depth": str}))
    scaler = library.preprocessing.StandardScaler().fit(held_as(form, X))
    return functools.partial(scaler.transform, held_as(form, X[:1]))


def fitting(options: dict[str, Any]) -> str:
    return ", ".join(filter(None, [written(options), "fit_transform"]))


def calling(path: str, options: dict[str, Any], form: str, library: Library) -> Callable[[], Any]:
    """Prepare a function of the sweep's rows, or with the form "none" of its options alone."""
    module, name = path.split(".")
    given = [] if form == "none" else [table(form, N_ROWS).X]
    return functools.partial(getattr(getattr(library, module), name), *given, **options)


def function_cases(path: str, option_sets: list[dict[str, Any]], forms: Sequence[str]) -> list[Case]:
    return [
        Case(path.split(".")[1], written(options), form, functools.partial(calling, path, options, form))
        for options in option_sets
        for form in forms
    ]


def binarizing_sets(options: dict[str, Any], library: Library) -> Callable[[], Any]:
    y = diamonds()[GRADES][:N_ROWS].to_numpy(object).tolist()
    return lambda: library.preprocessing.MultiLabelBinarizer(**options).fit_transform(y)


def uniting(form: str, library: Library) -> Callable[[], Any]:
    union = library.pipeline.make_union(library.preprocessing.MaxAbsScaler(), library.preprocessing.Normalizer())
    return functools.partial(union.fit_transform, table(form, N_ROWS).X)


def permuting(form: str, library: Library) -> Callable[[], Any]:
    X, _, y = table(form, 5000)
    model = library.linear_model.Ridge().fit(X, y)
    return lambda: library.inspection.permutation_importance(model, X, y, n_repeats=2, random_state=0).importances


def text_length(filled: np.ndarray) -> float:
    return mean_size(np.vectorize(len)(filled[:1000]))


STRATEGIES: list[Any] = ["mean", "median", "most_frequent", "constant"]
GROUPING = {"handle_unknown": "infrequent_if_exist", "min_frequency": 0.05, "drop": "first"}

CASES = [
    *transformer_cases("preprocessing.StandardScaler", [{}], forms=DENSE, methods=["fit", "transform"]),
    *transformer_cases(
        "preprocessing.StandardScaler", [{"with_mean": False}], forms=["sparse"], methods=["fit", "transform"]
    ),
    *(
        Case("StandardScaler", "transform, one row of booleans", form, functools.partial(one_row_of_dummies, form))
        for form in ("frame", "polars", "Arrow")
    ),
    *transformer_cases("preprocessing.MinMaxScaler", [{}, {"clip": True}], forms=DENSE),
    *transformer_cases("preprocessing.MaxAbsScaler", [{}]),
    *transformer_cases("preprocessing.RobustScaler", [{}], forms=DENSE),
    *transformer_cases("preprocessing.RobustScaler", [{"with_centering": False}], forms=["sparse"], data=with_gaps),
    *transformer_cases("preprocessing.Normalizer", [{}]),
    *transformer_cases("preprocessing.Binarizer", [{"threshold": 0.1}]),
    *function_cases("preprocessing.normalize", [{"norm": "l2"}, {"norm": "l1"}, {"norm": "max"}, {"axis": 0}], FORMS),
    *function_cases("preprocessing.scale", [{"axis": 0}, {"axis": 1}], ["dense"]),
    *function_cases("preprocessing.minmax_scale", [{"axis": 0}, {"axis": 1}], ["dense"]),
    *(
        Case("MultiLabelBinarizer", fitting(options), "lists", functools.partial(binarizing_sets, options))
        for options in ({}, {"sparse_output": True})
    ),
    *(Case("FeatureUnion", "fit_transform", form, functools.partial(uniting, form)) for form in FORMS),
    *estimator_cases(
        "dummy.DummyClassifier",
        [{"strategy": name} for name in ("prior", "stratified")],
        n_rows=N_ROWS,
        methods=["fit", "predict"],
        forms=["dense"],
        target="labels",
        fixed={"random_state": 0},
    ),
    *estimator_cases(
        "dummy.DummyRegressor",
        [{"strategy": name} for name in ("mean", "median")],
        n_rows=N_ROWS,
        forms=["dense"],
        target="targets",
        figure=lambda model, data: mean_size(model.constant_),
    ),
    *(Case("permutation_importance", "of Ridge", form, functools.partial(permuting, form)) for form in DENSE),
    *function_cases("utils.shuffle", [{"random_state": 0}], FORMS),
    *function_cases("datasets.make_classification", [{"n_samples": N_ROWS, "random_state": 0}], ["none"]),
    *function_cases("datasets.make_regression", [{"n_samples": 10_000, "random_state": 0}], ["none"]),
    *transformer_cases("preprocessing.OneHotEncoder", [{}], forms=CATEGORY_FORMS, data=categories),
    *transformer_cases(
        "preprocessing.OneHotEncoder",
        [{"sparse_output": False}, GROUPING],
        forms=["integers", "frame"],
        data=categories,
    ),
    *transformer_cases(
        "preprocessing.OrdinalEncoder", [{}, {"max_categories": 4}], forms=CATEGORY_FORMS[:3], data=categories
    ),
    *(
        Case(
            name,
            ", ".join(filter(None, [written(options), "inverse_transform"])),
            "integers",
            functools.partial(inverting, name, options),
        )
        for name, options in [
            ("OneHotEncoder", {}),
            ("OneHotEncoder", {"sparse_output": False}),
            ("OrdinalEncoder", {}),
        ]
    ),
    *(
        Case(name, fitting(options), form, functools.partial(encoding_labels, name, options, form))
        for name, options in [("LabelEncoder", {}), ("LabelBinarizer", {}), ("LabelBinarizer", {"sparse_output": True})]
        for form in CATEGORY_FORMS[:3]
    ),
    *transformer_cases("preprocessing.PolynomialFeatures", [{}, {"interaction_only": True}], 1000, forms=["sparse"]),
    *transformer_cases(
        "preprocessing.PolynomialFeatures", [{}, {"interaction_only": True}, {"order": "F"}], 10_000, forms=DENSE
    ),
    *transformer_cases("preprocessing.PolynomialFeatures", [{"degree": 3}], 2000, forms=DENSE),
    *transformer_cases(
        "preprocessing.FunctionTransformer", [{"func": np.sqrt}, {"func": np.sqrt, "validate": True}], forms=DENSE
    ),
    *transformer_cases(
        "impute.SimpleImputer", [{"strategy": name} for name in STRATEGIES], 20_000, forms=DENSE, data=with_gaps
    ),
    *transformer_cases(
        "impute.SimpleImputer",
        [{"strategy": name} for name in STRATEGIES],
        fixed={"keep_empty_features": True},
        forms=["sparse"],
        data=with_gaps,
    ),
    *transformer_cases("impute.SimpleImputer", [{"add_indicator": True}], data=with_gaps),
    *(
        case._replace(figure=text_length)
        for case in transformer_cases(
            "impute.SimpleImputer", [{"strategy": name} for name in STRATEGIES[2:]], forms=["text"], data=with_gaps
        )
    ),
    *transformer_cases("impute.MissingIndicator", [{}, {"features": "all", "sparse": True}], data=with_gaps),
    *(
        Case("ColumnTransformer", option, form, functools.partial(by_column, options, n_rows, form))
        for option, options, n_rows in [
            ("sparse_threshold=0, fit_transform", {"sparse_threshold": 0}, N_ROWS),
            ("sparse_threshold=1, fit_transform", {"sparse_threshold": 1}, N_ROWS),
            ("transform, one row", {}, 1),
        ]
        for form in ("frame", "polars")
    ),
]
