"""A short tour: each family on bundled or generated data."""

import time

import numpy as np

import fastml
from fastml.cluster import KMeans
from fastml.datasets import load_digits, make_blobs
from fastml.linear_model import LogisticRegression
from fastml.metrics import adjusted_rand_score
from fastml.model_selection import GridSearchCV
from fastml.naive_bayes import GaussianNB
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import StandardScaler
from fastml.tree import DecisionTreeClassifier

fastml.show_config()

X, y = load_digits(return_X_y=True)
start = time.perf_counter()
accuracy = KNeighborsClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
print(f"\nneighbours, {len(X):,} digits: accuracy {accuracy:.3f} in {time.perf_counter() - start:.3f} s")

X, y = make_blobs(202_000, 64, centers=20, cluster_std=14, random_state=0)
X = X.astype(np.float32)
start = time.perf_counter()
accuracy = KNeighborsClassifier(10).fit(X[2000:], y[2000:]).score(X[:2000], y[:2000])
print(f"neighbours, 2,000 queries in 200,000 x 64: accuracy {accuracy:.3f} in {time.perf_counter() - start:.3f} s")

start = time.perf_counter()
agreement = adjusted_rand_score(y, KMeans(20, random_state=0).fit_predict(X))
print(f"K-Means, the same rows: adjusted Rand index {agreement:.3f} in {time.perf_counter() - start:.3f} s")

start = time.perf_counter()
accuracy = DecisionTreeClassifier(max_depth=12, random_state=0).fit(X[2000:], y[2000:]).score(X[:2000], y[:2000])
print(f"tree, the same rows to depth 12: accuracy {accuracy:.3f} in {time.perf_counter() - start:.3f} s")

for name, classifier in (
    ("logistic regression", LogisticRegression(solver="newton-cg")),
    ("naive Bayes", GaussianNB()),
):
    start = time.perf_counter()
    accuracy = classifier.fit(X[2000:], y[2000:]).score(X[:2000], y[:2000])
    print(f"{name}, the same rows: accuracy {accuracy:.3f} in {time.perf_counter() - start:.3f} s")

start = time.perf_counter()
model = make_pipeline(StandardScaler(), KNeighborsClassifier())
grid = {"kneighborsclassifier__n_neighbors": range(1, 31), "kneighborsclassifier__weights": ["uniform", "distance"]}
best = GridSearchCV(model, grid).fit(*load_digits(return_X_y=True)).best_score_
print(f"grid search, 60 candidates on the digits: best score {best:.3f} in {time.perf_counter() - start:.3f} s")
