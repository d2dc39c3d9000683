"""Data sets that ship with the package: a CSV file whose last column is the class, and a text that credits it."""

from importlib.resources import files
from typing import Any

import numpy as np

from .._core.compat.bunch import Bunch
from .._core.validation.constraints import BOOL, constrained, integer

_IRIS_FEATURES = [f"{part} {extent} (cm)" for part in ("sepal", "petal") for extent in ("length", "width")]
_WINE_FEATURES = [
    "alcohol",
    "malic_acid",
    "ash",
    "alcalinity_of_ash",
    "magnesium",
    "total_phenols",
    "flavanoids",
    "nonflavanoid_phenols",
    "proanthocyanins",
    "color_intensity",
    "hue",
    "od280/od315_of_diluted_wines",
    "proline",
]


def _load(name: str, feature_names: list[str], target_names: Any, as_frame: bool, n_classes: int = 10) -> Bunch:
    folder = files(__package__) / "data"
    rows = np.loadtxt((folder / f"{name}.csv").read_text("utf-8").splitlines(), delimiter=",")
    rows = rows[rows[:, -1] < n_classes]
    data, target, frame = rows[:, :-1].copy(), rows[:, -1].astype(np.int64), None
    if as_frame:
        import pandas

        frame = pandas.DataFrame(data, columns=feature_names).assign(target=target)
        data, target = frame[feature_names], frame["target"]
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        target_names=np.array(target_names),
        DESCR=(folder / f"{name}.txt").read_text("utf-8"),
        feature_names=list(feature_names),
    )


@constrained(return_X_y=[BOOL], as_frame=[BOOL])
def load_iris(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """150 iris flowers of three species, with four measurements each.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return just `(data, target)`.
    as_frame : bool, default=False
        Whether `data` and `target` are pandas objects, with both together in `frame`.

    Returns
    -------
    Bunch
        A dictionary whose keys are also attributes: `data`, `target`, `frame`, `feature_names`, `target_names`,
        and `DESCR`, which describes and credits the data.

    Examples
    --------
    >>> load_iris().data.shape
    (150, 4)
    """
    iris = _load("iris", _IRIS_FEATURES, ["setosa", "versicolor", "virginica"], as_frame)
    iris.update(filename="iris.csv", data_module=f"{__package__}.data")
    return (iris.data, iris.target) if return_X_y else iris


@constrained(return_X_y=[BOOL], as_frame=[BOOL])
def load_wine(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """178 wines of three cultivars, with 13 chemical measurements each. Used like `load_iris`.

    Examples
    --------
    >>> load_wine().feature_names[0]
    'alcohol'
    """
    wine = _load("wine", _WINE_FEATURES, ["class_0", "class_1", "class_2"], as_frame)
    return (wine.data, wine.target) if return_X_y else wine


@constrained(n_class=[integer(1, 10)], return_X_y=[BOOL], as_frame=[BOOL])
def load_digits(*, n_class: int = 10, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """1,797 handwritten digits of 8 x 8 pixels, or those below `n_class`. Used like `load_iris`, and adds `images`.

    Examples
    --------
    >>> load_digits(n_class=2).images.shape
    (360, 8, 8)
    """
    pixels = [f"pixel_{row}_{column}" for row in range(8) for column in range(8)]
    digits = _load("digits", pixels, range(10), as_frame, n_class)
    digits.images = np.array(digits.data).reshape(-1, 8, 8)
    return (digits.data, digits.target) if return_X_y else digits
