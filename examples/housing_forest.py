"""A random forest on a table as it comes, with a text column and missing values: its out-of-bag score, the importance
of each column, and intervals for its predictions.

The data is the 20,640 California districts of Pace and Barry.
"""

import argparse
from pathlib import Path

import pandas as pd

from fastml.ensemble import RandomForestRegressor
from fastml.model_selection import train_test_split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path, help="the districts, with a column median_house_value")
parser.add_argument("--trees", type=int, default=100)
arguments = parser.parse_args()

table = pd.read_csv(arguments.csv)
values = table.pop("median_house_value")
X_train, X_test, y_train, y_test = train_test_split(table, values, random_state=0)

forest = RandomForestRegressor(
    arguments.trees,
    max_features=0.5,
    min_samples_leaf=3,
    oob_score=True,
    categorical_features="from_dtype",
    keep_targets=True,
    random_state=0,
).fit(X_train, y_train)
print(f"R² out of bag {forest.oob_score_:.3f}, on held-out districts {forest.score(X_test, y_test):.3f}")

for importance, name in sorted(zip(forest.feature_importances_, table.columns, strict=True), reverse=True):
    print(f"{name:>20} {importance:.3f}")

low, high = forest.predict_interval(X_test, coverage=0.9).T
covered = ((low <= y_test) & (y_test <= high)).mean()
print(
    f"90 % intervals hold {100 * covered:.1f} % of held-out values, and are ${(high - low).mean():,.0f} wide on average"
)
