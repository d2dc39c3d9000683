"""Times every family on many shapes and kinds of data: python -m bench.sweep [--docs] [FAMILY ...]"""

import argparse
import functools
import importlib.util
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fastml

from .memory import peak_extra_bytes
from .public_data import newsgroups_labels, newsgroups_tfidf
from .report import duration, publish, times
from .workload import PACKAGES, Library, MissingData

SECONDS_PER_CELL = 0.6
QUERIES = 500


class Case(NamedTuple):
    rows: int = 50_000
    columns: int = 32
    k: int = 10  # neighbours, clusters or classes
    form: str = "float64"
    n_threads: int | None = None


GROWTH = {f"{rows:,} × 4": Case(rows, 4) for rows in (100_000, 1_000_000, 10_000_000)}
CASES = {
    "50,000 × 32": Case(),
    "100 × 32": Case(100),
    "2,000 × 32": Case(2000),
    **GROWTH,
    "50,000 × 2": Case(columns=2),
    "20,000 × 256": Case(20_000, 256),
    "5,000 × 2,000": Case(5000, 2000),
    **{f"k = {k:,}": Case(k=k) for k in (1, 100, 1000)},
    **{form: Case(form=form) for form in ("float32", "Fortran order", "frame", "integers", "copies", "sparse text")},
    "one thread": Case(n_threads=1),
}


class Data(NamedTuple):
    X: Any
    labels: np.ndarray
    targets: np.ndarray
    queries: Any
    start: np.ndarray
    k: int
    n_jobs: int


def data_for(case: Case) -> Data:
    rng, n_classes = np.random.default_rng(0), min(max(case.k, 2), 100)
    if case.form == "sparse text":
        order = rng.permutation(len(newsgroups_labels()))[:6000]
        X, labels = newsgroups_tfidf()[order], np.unique(newsgroups_labels()[order], return_inverse=True)[1]
        return Data(X, labels, labels % 2.0, X[:QUERIES], X[: case.k].toarray(), case.k, -1)
    labels = rng.permutation(case.rows) % n_classes
    X = rng.normal(size=(case.rows, case.columns))
    X += rng.normal(0, 3 / np.sqrt(case.columns + 4), (n_classes, case.columns))[labels]
    if case.form == "integers":
        X = np.round(2 * X).astype(np.int64)
    elif case.form == "copies":
        chosen = rng.integers(0, 200, case.rows)
        X, labels = X[chosen], labels[chosen]
    targets = X @ rng.normal(size=case.columns) + rng.normal(size=case.rows)
    start, queries = X[: case.k] + rng.normal(0, 0.01, (case.k, case.columns)), X[-QUERIES:] + (X[:QUERIES] > 1)
    forms: dict[str, Any] = {"float32": np.float32, "Fortran order": np.asfortranarray, "frame": pd.DataFrame}
    held = forms.get(case.form, np.asarray)
    return Data(held(X), labels, targets, held(queries), start, case.k, case.n_threads or -1)


def neighbours(library: Library, data: Data) -> float:
    model = library.neighbors.NearestNeighbors(n_neighbors=data.k, n_jobs=data.n_jobs).fit(data.X)
    return 1 + model.kneighbors(data.queries)[0].mean()


def kmeans(library: Library, data: Data) -> float:
    return library.cluster.KMeans(data.k, init=data.start, max_iter=10, tol=0).fit(data.X).inertia_ + 1000


def tree(library: Library, data: Data) -> float:
    depth = 3 if len(data.labels) > 1_000_000 else 8
    return 1 - library.tree.DecisionTreeClassifier(max_depth=depth).fit(data.X, data.labels).tree_.impurity[1] / 10


def norm(coefficients: np.ndarray) -> float:
    """Avoids BLAS, whose threads would go on spinning through the next timed call."""
    return float(np.sqrt(np.square(coefficients).sum()))


def ridge(library: Library, data: Data) -> float:
    return norm(library.linear_model.Ridge().fit(data.X, data.targets).coef_)


def sgd(library: Library, data: Data) -> float:
    model = library.linear_model.SGDRegressor(max_iter=3, tol=None, eta0=1e-4, random_state=0)
    return norm(model.fit(data.X, data.targets).coef_)


def logistic(library: Library, data: Data) -> float:
    model = library.linear_model.LogisticRegression(max_iter=10, tol=0).fit(data.X, data.labels)
    return model.predict_proba(data.queries).max(axis=1).mean()


def bayes(library: Library, data: Data) -> float:
    kind = library.naive_bayes.MultinomialNB if hasattr(data.X, "nnz") else library.naive_bayes.GaussianNB
    return kind().fit(data.X, data.labels).predict_proba(data.X).max()


def scaler(library: Library, data: Data) -> float:
    return library.preprocessing.StandardScaler(with_mean=not hasattr(data.X, "nnz")).fit_transform(data.X)[0].max()


# Each job returns a figure on which the libraries should agree within 2 %.
FAMILIES: dict[str, tuple[Callable[[Library, Data], float], list[str]]] = {
    "neighbours": (neighbours, ["intelex"]),
    "K-Means": (kmeans, ["intelex"]),
    "tree": (tree, []),
    "ridge": (ridge, ["intelex"]),
    "SGD": (sgd, []),
    "logistic": (logistic, []),
    "Bayes": (bayes, []),
    "scaler": (scaler, []),
}


def timed(job: Callable[[], float], is_warm: bool) -> tuple[float, float]:
    """Return the least time in seconds, and the answer. A slow job that needs no warm-up is run once."""
    durations: list[float] = []
    while len(durations) < 2 - is_warm or sum(durations) < SECONDS_PER_CELL:
        start = time.perf_counter()
        answer = job()
        durations.append(time.perf_counter() - start)
    time.sleep(0.1)  # a peer's idle threads spin for a while
    return min(durations), answer


def compare(family: str, data: Data) -> tuple[float, float, bool]:
    """Return fastml's time, the fastest other library's, and whether their answers agree."""
    job, peers = FAMILIES[family]
    ours, expected = timed(functools.partial(job, Library("fastml"), data), is_warm=False)
    others = []
    for library in ["scikit-learn", *(peer for peer in peers if importlib.util.find_spec(PACKAGES[peer]))]:
        seconds, answer = timed(functools.partial(job, Library(PACKAGES[library]), data), is_warm=True)
        others.append((seconds, bool(np.isclose(answer, expected, rtol=0.02))))
    return ours, *min(others)


def table(corner: str, families: list[str], rows: dict[str, list[str]]) -> str:
    lines = [[corner, *families], ["---", *["--:"] * len(families)], *([name, *cells] for name, cells in rows.items())]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--docs", action="store_true", help="write into docs/ as well as printing")
    parser.add_argument("--most-rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    gains: dict[str, list[str]] = {}
    growth: dict[str, list[str]] = {}
    for name, case in CASES.items():
        if case.rows > arguments.most_rows:
            continue
        try:
            data = data_for(case)
        except MissingData as reason:
            print(f"{name}: {reason}")
            continue
        for family in arguments.families:
            with threadpool_limits(case.n_threads), fastml.config_context(n_threads=case.n_threads):
                ours, theirs, agrees = compare(family, data)
            gains.setdefault(name, []).append(times(theirs / ours).replace(" (slower)", "") + " †" * (not agrees))
            if name in GROWTH:
                peak = peak_extra_bytes(functools.partial(FAMILIES[family][0], Library("fastml"), data))
                growth.setdefault(name, []).append(f"{duration(ours)}, {(peak or 0) / 1e6:.0f} MB")
        print(name, *gains.get(name, []), *growth.get(name, []), sep="\t", flush=True)
    if arguments.docs:
        publish("sweep", table("data", arguments.families, gains))
        publish("growth", table("data", arguments.families, growth))


if __name__ == "__main__":
    main()
