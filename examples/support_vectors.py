"""Three support vector classifiers on two moons, each with its boundary, its margin and its support vectors."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from fastml import plot
from fastml.datasets import make_moons
from fastml.svm import SVC

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="folder for the plot")
out = parser.parse_args().out

X, y = make_moons(120, noise=0.2, random_state=0)
X_test, y_test = make_moons(1000, noise=0.2, random_state=1)
models = {"linear": SVC(kernel="linear"), "RBF, C=1": SVC(), "RBF, C=100": SVC(C=100)}

figure, axes = pyplot.subplots(1, len(models), figsize=(13, 4.2), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    model.fit(X, y)
    summary = f"{name}: {len(model.support_)} support vectors"
    print(f"{summary}, test accuracy {model.score(X_test, y_test):.3f}")

    plot.decision_boundary(model, X, y, ax=ax).set(title=summary, xlabel="", ylabel="")
    across, up = np.meshgrid(*(np.linspace(low, high, 200) for low, high in (ax.get_xlim(), ax.get_ylim())))
    decisions = model.decision_function(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    ax.contour(across, up, decisions, [-1, 0, 1], colors="black", linewidths=1, linestyles=["--", "-", "--"])
    ax.scatter(*X[model.support_].T, s=120, facecolors="none", edgecolors="black", linewidths=0.8)
figure.savefig(out / "support_vectors.png", dpi=80)
