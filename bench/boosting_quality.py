"""Held-out loss of the histogram boosters beside their peers': python -m bench.boosting_quality [--docs]

It fails if a loss is more than 1 % above scikit-learn's.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastml.metrics import log_loss, root_mean_squared_error

from .public_data import coded_adult, coded_diamonds, data_file, fashion_images, fashion_labels
from .report import publish
from .sweep import table
from .workload import PACKAGES
from .workloads.hist_boosting import LIBRARIES, new_booster

FASHION_ROWS = 10_000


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


def fashion() -> tuple[np.ndarray, ...]:
    training = fashion_images("train")[:FASHION_ROWS], fashion_labels("train")[:FASHION_ROWS]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", action="store_true", help="write the table into the manual")
    to_docs = parser.parse_args().docs
    warnings.simplefilter("ignore")  # the peers' warnings are not ours to mend
    rows, worse = {}, []
    for task in TASKS:
        data = task.data()
        losses = [held_out_loss(library, task, *data) for library in LIBRARIES]
        measure, digits = ("log loss", ".4f") if task.kind == "Classifier" else ("RMSE", ",.1f")
        rows[f"{task.name}; {task.n_rounds} rounds; {measure}"] = [format(loss, digits) for loss in losses]
        worse += [task.name] * (losses[0] > 1.01 * losses[1])
    text = table("held-out loss", ["fastml", "scikit-learn", "LightGBM", "XGBoost"], rows)
    print(text)
    if to_docs:
        publish("boosting quality", text, "boosting.md")
    if worse:
        raise SystemExit(f"The loss is more than 1 % above scikit-learn's on {worse}.")


if __name__ == "__main__":
    main()
