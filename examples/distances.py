"""Distances between two points, and neighbours that vote or average."""

from fastml.metrics import pairwise_distances
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor

a, b = [[0, 0]], [[3, 4]]
for metric in ("manhattan", "euclidean", "chebyshev"):
    print(f"{metric}: {pairwise_distances(a, b, metric=metric)[0, 0]:g}")
print(f"minkowski, p=3: {pairwise_distances(a, b, metric='minkowski', p=3)[0, 0]:.4f}")
print(f"cosine, (1, 0) to (3, 4): {pairwise_distances([[1, 0]], b, metric='cosine')[0, 0]:g}")

X = [[0], [3], [4], [10]]
for weights in ("uniform", "distance"):
    classifier = KNeighborsClassifier(n_neighbors=3, weights=weights).fit(X, ["small", "large", "large", "large"])
    regressor = KNeighborsRegressor(n_neighbors=2, weights=weights).fit(X, [0, 30, 40, 100])
    print(f"{weights} weights at 1: {classifier.predict([[1]])[0]}, {regressor.predict([[1]])[0]:g}")
