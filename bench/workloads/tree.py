"""Decision trees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import fashion_images, fashion_labels, newsgroups_labels, newsgroups_tfidf
from ..workload import Library, Workload, sized


def classes(n_rows: int, n_classes: int = 4) -> Callable[[float], tuple[Any, ...]]:
    def data(share: float) -> tuple[Any, ...]:
        from sklearn.datasets import make_classification

        return make_classification(sized(n_rows, share), 30, n_informative=15, n_classes=n_classes, random_state=0)

    return data


def weighted(share: float) -> tuple[Any, ...]:
    X, y = classes(200_000)(share)
    return X, y, np.random.default_rng(0).uniform(0.5, 2, len(y))


def friedman(share: float) -> tuple[Any, ...]:
    from sklearn.datasets import make_friedman1

    return make_friedman1(sized(200_000, share), 30, noise=1, random_state=0)


def first_rows(X: Any, y: np.ndarray, share: float) -> tuple[Any, ...]:
    return X[: sized(len(y), share)], y[: sized(len(y), share)]


def leaf_count(model: Any) -> int:
    """Count the leaves, ignoring splits of pure nodes, which scikit-learn makes where weights round an impurity up."""
    inner = model.tree_.value[model.tree_.children_left >= 0, 0]
    return model.get_n_leaves() - (int(((inner > 0).sum(axis=1) == 1).sum()) if hasattr(model, "classes_") else 0)


def same_size(ours: Any, theirs: Any, X: Any, *others: Any) -> None:
    """Compare the numbers of leaves. With few rows, the ties that fall differently can exceed 1 % of them."""
    own, other = leaf_count(ours), leaf_count(theirs)
    assert_allclose(own, other, rtol=0.01, atol=0 if X.shape[0] > 10_000 else other**0.5)


def tree(name: str, work: str, data: Any, kind: str = "Classifier", **options: Any) -> Workload:
    def fit(library: Library, *data: Any) -> Any:
        return getattr(library.tree, f"DecisionTree{kind}")(random_state=0, **options).fit(*data)

    return Workload(name, work, data, fit, same_size)


WORKLOADS = [
    tree("tree_gini", "200,000 x 30 float64, 4 classes; full depth", classes(200_000)),
    tree("tree_entropy", "the same with entropy", classes(200_000), criterion="entropy"),
    tree("tree_shallow", "Gini, `max_depth=3`", classes(200_000), max_depth=3),
    tree("tree_weighted", "full depth, with sample weights", weighted),
    tree("tree_100_classes", "50,000 rows, 100 classes", classes(50_000, 100)),
    tree("tree_small", "1,000 rows, 4 classes", classes(1000)),
    tree("tree_regression", "Friedman's 200,000 x 30; `min_samples_leaf=5`", friedman, "Regressor", min_samples_leaf=5),
    tree(
        "tree_fashion",
        "Fashion-MNIST; `max_depth=10`",
        lambda share: first_rows(fashion_images("train"), fashion_labels("train"), share),
        max_depth=10,
    ),
    tree(
        "tree_sparse",
        "20 Newsgroups as TF-IDF; full depth",
        lambda share: first_rows(newsgroups_tfidf(), newsgroups_labels(), share),
    ),
]
