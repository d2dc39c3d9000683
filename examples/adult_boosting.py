"""A tree, a forest and boosting on census rows, which all three take with their text and their missing values.

The data is Adult, by Kohavi and Becker: https://archive.ics.uci.edu/dataset/2.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from fastml import plot
from fastml.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from fastml.metrics import log_loss
from fastml.tree import DecisionTreeClassifier


def load(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    path = min(folder.glob(f"{name}*"), default=folder / name)  # gzipped or not
    table = pd.read_csv(path, skipinitialspace=True, na_values="?")
    return table.iloc[:, :-1], table.iloc[:, -1].str.rstrip(".")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds adult.data and adult.test, each with a line of column names")
parser.add_argument("--out", type=Path, default=Path(), help="folder for the plot")
options = parser.parse_args()
train, (X_test, y_test) = load(options.folder, "adult.data"), load(options.folder, "adult.test")

booster = HistGradientBoostingClassifier(max_iter=1000, random_state=0)  # it holds out a tenth, and stops by itself
models: dict[str, Any] = {
    "tree": DecisionTreeClassifier(max_leaf_nodes=50, categorical_features="from_dtype", random_state=0),
    "forest": RandomForestClassifier(30, min_samples_leaf=10, categorical_features="from_dtype", random_state=0),
    "boosting": booster,
}
for name, model in models.items():
    error = 1 - model.fit(*train).score(X_test, y_test)
    print(f"{name}: error {100 * error:.2f} %, log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}")

print(f"boosting stopped after {booster.n_iter_} rounds, and gained most from")
print(pd.Series(booster.feature_importances_, booster.feature_names_in_).nlargest(3).round(2).to_string())
plot.loss_curve(booster).figure.savefig(options.out / "rounds.png")
