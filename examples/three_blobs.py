"""K-Means on three blobs: the centres, two scores, a scatter plot and an elbow plot."""

import argparse
from pathlib import Path

from fastml import plot
from fastml.cluster import KMeans
from fastml.datasets import make_blobs
from fastml.metrics import calinski_harabasz_score, silhouette_score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="folder for the plots")
out = parser.parse_args().out

X, _ = make_blobs(n_samples=300, n_features=2, centers=3, cluster_std=2, random_state=42)
model = KMeans(n_clusters=3, random_state=42).fit(X)
print(model.cluster_centers_)
print("labels equal predictions:", (model.labels_ == model.predict(X)).all())
print(f"inertia {model.inertia_:.2f}")
print(f"silhouette {silhouette_score(X, model.labels_):.4f}")
print(f"Calinski-Harabasz {calinski_harabasz_score(X, model.labels_):.1f}")

plot.clusters(model, X).figure.savefig(out / "blobs.png")
plot.elbow(model, X, range(1, 11), silhouette=True).figure.savefig(out / "elbow.png")
