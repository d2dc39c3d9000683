"""Six clusterers on moons and rings. K-Means and a mixture of Gaussians cut them in half, and the others find them."""

import argparse
from pathlib import Path

from matplotlib import pyplot

from fastml import plot
from fastml.base import ClusterMixin
from fastml.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from fastml.datasets import make_circles, make_moons
from fastml.metrics import adjusted_rand_score
from fastml.mixture import GaussianMixture

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="folder for the plot")
out = parser.parse_args().out

shapes = {
    "moons": make_moons(600, noise=0.04, random_state=0),
    "rings": make_circles(600, factor=0.4, noise=0.03, random_state=0),
}
models: dict[str, ClusterMixin | GaussianMixture] = {
    "K-Means": KMeans(2, random_state=0),
    "Gaussian mixture": GaussianMixture(2, random_state=0),
    "DBSCAN": DBSCAN(eps=0.2),
    "HDBSCAN": HDBSCAN(min_cluster_size=20),
    "spectral": SpectralClustering(2, gamma=100, random_state=0),
    "single linkage": AgglomerativeClustering(2, linkage="single"),
}

figure, grid = pyplot.subplots(len(shapes), len(models), figsize=(15, 5.4), layout="constrained")
for axes, (shape, (X, truth)) in zip(grid, shapes.items(), strict=True):
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        agreement = adjusted_rand_score(truth, model.fit_predict(X))
        print(f"{shape}, {name}: adjusted Rand index {agreement:.2f}")
        plot.clusters(model, X, ax=ax).set(title=name, xlabel="", ylabel="", xticks=[], yticks=[])
figure.savefig(out / "shapes.png", dpi=80)
