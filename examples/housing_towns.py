"""Finding California's towns among its census districts, by distances on the globe.

The data is the 20,640 districts of the 1990 census, by Pace and Barry, with columns latitude, longitude and population.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from fastml import plot
from fastml.cluster import DBSCAN, HDBSCAN

EARTH_RADIUS_KM = 6371

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path, help="housing.csv, gzipped or not")
parser.add_argument("--out", type=Path, default=Path(), help="folder for the plot")
options = parser.parse_args()

districts = pd.read_csv(options.csv)
places = np.radians(districts[["latitude", "longitude"]])
eps, min_samples = 8 / EARTH_RADIUS_KM, 40

figure, (curve, *maps) = pyplot.subplots(1, 3, figsize=(16, 6), layout="constrained")
plot.k_distance(places, min_samples=min_samples, metric="haversine", eps=eps, ax=curve)
models: tuple[DBSCAN | HDBSCAN, ...] = (
    DBSCAN(eps, min_samples=min_samples, metric="haversine"),
    HDBSCAN(min_cluster_size=100, metric="haversine"),
)
for ax, model in zip(maps, models, strict=True):
    labels, name = model.fit_predict(places), type(model).__name__
    towns = districts[labels >= 0].groupby(labels[labels >= 0])
    largest = towns.agg({"population": "sum", "latitude": "mean", "longitude": "mean"}).nlargest(3, "population")
    print(f"{name}: {towns.ngroups} towns, and {(labels < 0).sum():,} districts outside them")
    for people, latitude, longitude in largest.to_numpy():
        print(f"  {people / 1e6:4.1f} million people around {latitude:.1f} N, {-longitude:.1f} W")
    plot.clusters(model, places, columns=(1, 0), ax=ax)
    ax.set(title=name, aspect=1.25, xlabel="longitude in radians", ylabel="latitude in radians")
figure.savefig(options.out / "towns.png")
