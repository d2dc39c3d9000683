"""Perceptrons as logic gates: with given weights, joined into XOR, and learned."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from fastml import plot
from fastml.linear_model import Perceptron

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the plot")
out = parser.parse_args().out

inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
gates = {
    "AND": Perceptron.from_weights([1, 1], -1.5),
    "OR": Perceptron.from_weights([1, 1], -0.5),
    "NAND": Perceptron.from_weights([-1, -1], 1.5),
}
outputs = {name: gate.predict(inputs) for name, gate in gates.items()}
outputs["XOR"] = gates["AND"].predict(np.column_stack([outputs["NAND"], outputs["OR"]]))

figure, axes = pyplot.subplots(2, 2, figsize=(8, 6), layout="constrained")
for ax, (name, truth) in zip(axes.flat, outputs.items(), strict=True):
    learned = Perceptron(shuffle=False).fit(inputs, truth)
    print(f"{name} is {truth}; a perceptron learns {sum(learned.predict(inputs) == truth)} of 4")
    plot.decision_boundary(learned, inputs, truth, ax=ax).set_title(name)
figure.savefig(out / "gates.png")
