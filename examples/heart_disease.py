"""From a CSV file to a tuned, saved pipeline.

The data is UCI's Heart Disease (Cleveland), by Janosi, Steinbrunn, Pfisterer and Detrano, in a version of 1,025 rows
with Chinese column names: https://archive.ics.uci.edu/dataset/45. Most rows repeat another, which flatters any model.
"""

import argparse
from pathlib import Path

import joblib
import pandas as pd

from fastml.compose import ColumnTransformer
from fastml.metrics import classification_report, confusion_matrix
from fastml.model_selection import GridSearchCV, train_test_split
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import Pipeline
from fastml.preprocessing import OneHotEncoder, StandardScaler

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path)
parser.add_argument("--out", type=Path, default=Path(), help="folder for the models and the plots")
parser.add_argument("--polars", action="store_true", help="read the file with polars")
parser.add_argument("--plot", action="store_true", help="draw the confusion matrix and the search")
arguments = parser.parse_args()

if arguments.polars:
    import polars

table = (polars.read_csv if arguments.polars else pd.read_csv)(arguments.csv)
X, y = table[[name for name in table.columns if name != "是否患有心脏病"]], table["是否患有心脏病"]
x_train, x_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=42)

columns = ColumnTransformer(
    [
        ("numbers", StandardScaler(), ["年龄", "静息血压", "胆固醇", "最大心率", "运动后的ST下降", "主血管数量"]),
        ("categories", OneHotEncoder(drop="first"), ["胸痛类型", "静息心电图结果", "峰值ST段的斜率", "地中海贫血"]),
        ("flags", "passthrough", ["性别", "空腹血糖", "运动性心绞痛"]),
    ]
)
model = Pipeline([("columns", columns), ("knn", KNeighborsClassifier(n_neighbors=3))]).fit(x_train, y_train)
predicted = model.predict(x_test)
print(f"accuracy {model.score(x_test, y_test):.4f}")
print(confusion_matrix(y_test, predicted))
print(classification_report(y_test, predicted))

joblib.dump(model, arguments.out / "heart.joblib")
print("row 10:", joblib.load(arguments.out / "heart.joblib").predict(x_test[10:11]))

grid = {"knn__n_neighbors": range(1, 16), "knn__p": [1, 2, 3], "knn__weights": ["uniform", "distance"]}
search = GridSearchCV(model, grid, cv=10).fit(x_train, y_train)
results = pd.DataFrame(search.cv_results_).sort_values("rank_test_score", kind="stable")
print(results.filter(regex="^param_|mean_test").head(3).to_string())
print(f"best {search.best_params_} scores {search.best_score_:.5f}")
joblib.dump(search.best_estimator_, arguments.out / "heart_best.joblib")

if arguments.plot:
    from fastml import plot

    plot.confusion_matrix(y_test, predicted).figure.savefig(arguments.out / "heart_confusion.png")
    plot.grid_search(search).figure.savefig(arguments.out / "heart_search.png")
