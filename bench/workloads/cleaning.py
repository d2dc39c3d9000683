"""Finding outliers and filling gaps by nearest neighbours."""

from collections.abc import Callable

import numpy as np

from ..public_data import data_file
from ..workload import Library, Workload, sized

Rows = Callable[[float], np.ndarray]


def normal(n_rows: int, n_features: int, dtype: type) -> Rows:
    return lambda share: np.random.default_rng(0).normal(size=(sized(n_rows, share), n_features)).astype(dtype)


def districts(share: float) -> np.ndarray:
    """The nine numeric columns of California's districts (Pace and Barry), standardised. One has gaps."""
    import pandas as pd

    X = pd.read_csv(data_file("housing.csv.gz")).select_dtypes("number").to_numpy(float)
    return np.ascontiguousarray((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))[: sized(len(X), share)]


def nearly_all_close(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
    """scikit-learn rounds distances, so it takes another neighbour in a few near ties."""
    assert np.isclose(ours, theirs, rtol=1e-4, atol=1e-6).mean() > 0.999


def outlier_factor(name: str, work: str, rows: Rows) -> Workload:
    def fit(library: Library, X: np.ndarray) -> np.ndarray:
        return library.neighbors.LocalOutlierFactor(n_jobs=-1).fit(X).negative_outlier_factor_

    return Workload(name, work, lambda share: (np.nan_to_num(rows(share)),), fit, nearly_all_close)


def knn_imputer(name: str, work: str, rows: Rows) -> Workload:
    def with_gaps(share: float) -> tuple[np.ndarray]:
        X = rows(share)
        return (np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X),)

    def fill(library: Library, X: np.ndarray) -> np.ndarray:
        return library.impute.KNNImputer().fit_transform(X)[np.isnan(X)]

    return Workload(name, work, with_gaps, fill, nearly_all_close)


WORKLOADS = [
    outlier_factor("outlier_factor", "50,000 x 32 float32 normal rows", normal(50_000, 32, np.float32)),
    outlier_factor("outlier_housing", "the 20,640 housing districts x 9, standardised", districts),
    knn_imputer("knn_imputer", "20,000 x 20 normal rows, 5 % missing", normal(20_000, 20, np.float64)),
    knn_imputer("knn_imputer_housing", "the 20,640 housing districts x 9, standardised, 5 % missing", districts),
]
