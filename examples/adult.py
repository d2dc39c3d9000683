"""Census rows with text columns and missing values, through a pipeline to neighbours, and as they are to a
tree and to naive Bayes.

The data is Adult, by Kohavi and Becker: https://archive.ics.uci.edu/dataset/2. The published errors are from its
adult.names, and were measured without the rows that have missing values. Here every row is used.
"""

import argparse
from pathlib import Path

import pandas as pd

from fastml.compose import make_column_selector, make_column_transformer
from fastml.impute import SimpleImputer
from fastml.model_selection import GridSearchCV
from fastml.naive_bayes import MixedNB
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import OneHotEncoder, StandardScaler
from fastml.tree import DecisionTreeClassifier

PUBLISHED_ERRORS = {1: 21.42, 3: 20.35}


def load(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    path = min(folder.glob(f"{name}*"), default=folder / name)  # gzipped or not
    table = pd.read_csv(path, skipinitialspace=True, na_values="?")
    return table.iloc[:, :-1], table.iloc[:, -1].str.rstrip(".")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds adult.data and adult.test, each with a line of column names")
folder = parser.parse_args().folder
train, test = load(folder, "adult.data"), load(folder, "adult.test")

text = make_pipeline(
    SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
)
columns = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    (text, make_column_selector(dtype_exclude="number")),
)
for k, published in PUBLISHED_ERRORS.items():
    error = 1 - make_pipeline(columns, KNeighborsClassifier(k)).fit(*train).score(*test)
    print(f"{k}-NN error {100 * error:.2f} % (published: {published} %)")

tree = DecisionTreeClassifier(categorical_features="from_dtype", random_state=0)
pruned = GridSearchCV(tree, {"ccp_alpha": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3]}).fit(*train).best_estimator_
error = 1 - pruned.score(*test)
print(f"tree pruned to {pruned.get_n_leaves()} leaves, error {100 * error:.2f} % (published: 15.54 % for C4.5)")

error = 1 - MixedNB().fit(*train).score(*test)
print(f"naive Bayes error {100 * error:.2f} % (published: 16.12 %)")
