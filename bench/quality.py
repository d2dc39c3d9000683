"""Held-out scores beside those of peers: python -m bench.quality [--docs] [forests] [boosting] [svm]

It fails if a booster's loss is more than 1 % above scikit-learn's, a forest's score below it by more than chance, or a
support vector machine's below intelex's.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastml.metrics import log_loss, root_mean_squared_error
from fastml.preprocessing import StandardScaler

from .public_data import coded_adult, coded_diamonds, data_file, fashion_images, fashion_labels
from .report import duration, publish
from .sweep import table
from .workload import PACKAGES, Library
from .workloads.hist_boosting import LIBRARIES, new_booster

FASHION_ROWS = 10_000
N_SEEDS = 3
MAX_STANDARD_ERRORS = 4  # they are themselves estimates, from few seeds


class Task(NamedTuple):
    name: str
    kind: str
    n_rounds: int
    data: Callable[[], tuple[np.ndarray, ...]]  # X and y for training, and then those held out


def hold_out_a_fifth(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    cut = len(y) * 4 // 5
    return X[:cut], y[:cut], X[cut:], y[cut:]


def housing() -> tuple[np.ndarray, np.ndarray]:
    """California's districts (Pace and Barry), shuffled, with their NaN, and the values of their houses."""
    rows = pd.read_csv(data_file("housing.csv.gz")).sample(frac=1, random_state=0)
    rows["ocean_proximity"] = pd.factorize(rows["ocean_proximity"], sort=True)[0]
    return rows.drop(columns="median_house_value").to_numpy(float), rows["median_house_value"].to_numpy(float)


def fashion(n_rows: int = FASHION_ROWS) -> tuple[np.ndarray, ...]:
    training = fashion_images("train")[:n_rows], fashion_labels("train")[:n_rows]
    return *training, fashion_images("t10k"), fashion_labels("t10k")


TASKS = [
    Task("Adult", "Classifier", 100, lambda: hold_out_a_fifth(*coded_adult())),
    Task("housing", "Regressor", 100, lambda: hold_out_a_fifth(*housing())),
    Task("diamonds", "Regressor", 100, lambda: hold_out_a_fifth(*coded_diamonds())),
    Task(f"Fashion-MNIST, {FASHION_ROWS:,} images", "Classifier", 10, fashion),
]


def held_out_loss(library: str, task: Task, X: Any, y: Any, X_held: Any, y_held: Any) -> float:
    model = new_booster(PACKAGES[library], task.kind, task.n_rounds).fit(X, y)
    if task.kind == "Classifier":
        return log_loss(y_held, model.predict_proba(X_held))
    return root_mean_squared_error(y_held, model.predict(X_held))


def compare_boosters() -> tuple[str, list[str]]:
    """Return the table of losses, and the tasks on which ours is too high."""
    rows, worse = {}, []
    for task in TASKS:
        data = task.data()
        losses = [held_out_loss(library, task, *data) for library in LIBRARIES]
        measure, digits = ("log loss", ".4f") if task.kind == "Classifier" else ("RMSE", ",.1f")
        rows[f"{task.name}; {task.n_rounds} rounds; {measure}"] = [format(loss, digits) for loss in losses]
        worse += [task.name] * (losses[0] > 1.01 * losses[1])
    return table("held-out loss", ["fastml", "scikit-learn", "LightGBM", "XGBoost"], rows), worse


def forest_scores(package: str, kind: str, X: Any, y: Any, X_held: Any, y_held: Any) -> list[float]:
    forest = getattr(Library(package).ensemble, f"RandomForest{kind}")
    return [forest(n_jobs=-1, random_state=seed).fit(X, y).score(X_held, y_held) for seed in range(N_SEEDS)]


def compare_forests() -> tuple[str, list[str]]:
    """Return the table of scores, and the tasks on which ours is too low."""
    rows, worse = {}, []
    for task in [*TASKS[:3], Task("Fashion-MNIST", "Classifier", 100, lambda: fashion(60_000))]:
        data = task.data()
        scores = np.array([forest_scores(package, task.kind, *data) for package in ("fastml", "sklearn")])
        means, deviations = scores.mean(axis=1), scores.std(axis=1, ddof=1)
        measure = "accuracy" if task.kind == "Classifier" else "R²"
        rows[f"{task.name}; {measure}"] = list(map("{:.4f} ± {:.4f}".format, means, deviations))
        worse += [task.name] * int(means[1] - means[0] > MAX_STANDARD_ERRORS * np.hypot(*deviations) / N_SEEDS**0.5)
    return table("held-out score", ["fastml", "scikit-learn"], rows), worse


def compare_machines() -> tuple[str, list[str]]:
    """Return the times and scores of `SVC(C=10)` on all of Fashion-MNIST, and that task if our score is lower."""
    X, y, X_held, y_held = fashion(60_000)
    scaler = StandardScaler()
    X, X_held = scaler.fit_transform(X.astype(np.float64)), scaler.transform(X_held.astype(np.float64))
    rows, scores = {}, []
    for library in ("fastml", "intelex"):
        model, started = Library(PACKAGES[library]).svm.SVC(C=10), time.perf_counter()
        model.fit(X, y)
        fitted = time.perf_counter()
        scores.append(model.score(X_held, y_held))
        rows[library] = [duration(fitted - started), duration(time.perf_counter() - fitted), f"{scores[-1]:.4f}"]
    return table("library", ["fit", "predict", "accuracy"], rows), ["Fashion-MNIST"] * (scores[0] < scores[1] - 5e-4)


def main() -> None:
    comparisons = {"forests": compare_forests, "boosting": compare_boosters, "svm": compare_machines}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", default=list(comparisons), help=f"any of {list(comparisons)}")
    parser.add_argument("--docs", action="store_true", help="write the tables into the manual")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' warnings are not ours to mend
    for page in arguments.pages:
        text, worse = comparisons[page]()
        print(text)
        if arguments.docs:
            publish("quality", text, f"{page}.md")
        if worse:
            raise SystemExit(f"fastml's {page} scored worse than its peer's on {worse}.")


if __name__ == "__main__":
    main()
