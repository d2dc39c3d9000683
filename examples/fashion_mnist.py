"""Classifies the 10,000 Fashion-MNIST test images by their five nearest of the 60,000 training images.

The data is by Xiao, Rasul and Vollgraf: https://github.com/zalandoresearch/fashion-mnist. Debian's package
dataset-fashion-mnist puts it in /usr/share/datasets/fashion-mnist.
"""

import argparse
import gzip
import time
from pathlib import Path

import numpy as np

import fastml
from fastml.neighbors import KNeighborsClassifier


def load(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28 * 28), np.frombuffer(labels, np.uint8, offset=8)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds the four gzipped IDX files")
folder = parser.parse_args().folder
try:
    train, test = load(folder, "train"), load(folder, "t10k")
except OSError as error:
    parser.error(str(error))

fastml.set_config(progress=True)
start = time.perf_counter()
accuracy = KNeighborsClassifier(n_neighbors=5).fit(*train).score(*test)
print(f"accuracy {accuracy:.4f} in {time.perf_counter() - start:.1f} s")
