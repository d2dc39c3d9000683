"""Preprocessing and grid search."""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import data_file
from ..workload import Library, Workload, sized


def tall(share: float) -> tuple[Any, ...]:
    return (np.random.default_rng(0).normal(5, 3, (sized(1_000_000, share), 100)),)


def narrow_frame(share: float) -> tuple[Any, ...]:
    import pandas

    return (pandas.DataFrame(np.random.default_rng(0).normal(5, 3, (sized(5_000_000, share), 6)).astype(np.float32)),)


def scale(library: Library, X: Any) -> np.ndarray:
    return library.preprocessing.StandardScaler().fit_transform(X)


def same_to_rounding(ours: np.ndarray, theirs: np.ndarray, *data: Any) -> None:
    assert_allclose(ours[::97], theirs[::97], rtol=0, atol=1000 * np.finfo(ours.dtype).eps)


def adult_text(share: float) -> tuple[Any, ...]:
    import pandas

    table = pandas.read_csv(data_file("adult/adult.data.gz"), skipinitialspace=True, na_values="?")
    text = table.iloc[:, :-1].select_dtypes(exclude="number")
    return (pandas.concat([text] * 10, ignore_index=True)[: sized(10 * len(text), share)],)


def one_hot(library: Library, X: Any) -> Any:
    return library.preprocessing.OneHotEncoder().fit_transform(X)


def same_sparse(ours: Any, theirs: Any, *data: Any) -> None:
    assert (ours != theirs).nnz == 0


def heart(share: float) -> tuple[Any, ...]:
    import pandas
    from sklearn.model_selection import train_test_split

    table = pandas.read_csv(data_file("heart_disease.csv"))
    X, _, y, _ = train_test_split(table.iloc[:, :-1], table.iloc[:, -1], test_size=0.3, random_state=42)
    return X, y, sized(15, share, 1)


def search_heart(library: Library, X: Any, y: Any, largest_k: int) -> np.ndarray:
    steps = library.preprocessing
    columns = [
        ("numbers", steps.StandardScaler(), ["年龄", "静息血压", "胆固醇", "最大心率", "运动后的ST下降", "主血管数量"]),
        (
            "categories",
            steps.OneHotEncoder(drop="first"),
            ["胸痛类型", "静息心电图结果", "峰值ST段的斜率", "地中海贫血"],
        ),
        ("flags", "passthrough", ["性别", "空腹血糖", "运动性心绞痛"]),
    ]
    model = library.pipeline.Pipeline(
        [("columns", library.compose.ColumnTransformer(columns)), ("knn", library.neighbors.KNeighborsClassifier())]
    )
    grid = {"knn__n_neighbors": range(1, largest_k + 1), "knn__p": [1, 2, 3], "knn__weights": ["uniform", "distance"]}
    return library.model_selection.GridSearchCV(model, grid, cv=10, n_jobs=-1).fit(X, y).cv_results_["mean_test_score"]


WORKLOADS = [
    Workload("scaler", "`StandardScaler.fit_transform`, 1,000,000 x 100 float64", tall, scale, same_to_rounding),
    Workload("scaler_frame", "the same on a frame of 5,000,000 x 6 float32", narrow_frame, scale, same_to_rounding),
    Workload(
        "grid_heart",
        "the heart disease search: 90 candidates, 10 folds",
        heart,
        search_heart,
        lambda ours, theirs, *data: assert_allclose(ours, theirs, rtol=1e-12),
    ),
]
ENCODING_WORKLOADS = [
    Workload(
        "one_hot",
        "`OneHotEncoder.fit_transform`, Adult's 8 text columns ten times over",
        adult_text,
        one_hot,
        same_sparse,
    ),
]
