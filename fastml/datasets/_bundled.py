"""Data sets that ship with the package: a CSV file whose last column is the target, and a text that credits it."""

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
_NUCLEUS_PROPERTIES = [
    *("radius", "texture", "perimeter", "area", "smoothness", "compactness", "concavity", "concave points"),
    *("symmetry", "fractal dimension"),
]
_DIABETES_FEATURES = ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"]
_DATA_MODULE = f"{__package__}.data"


def _read(file_name: str) -> str:
    return (files(__package__) / "data" / file_name).read_text("utf-8")


def _read_rows(name: str) -> np.ndarray:
    return np.loadtxt(_read(f"{name}.csv").splitlines(), delimiter=",")


def _as_bunch(name: str, data: Any, target: Any, feature_names: list[str], as_frame: bool) -> Bunch:
    frame = None
    if as_frame:
        import pandas

        frame = pandas.DataFrame(data, columns=feature_names).assign(target=target)
        data, target = frame[feature_names], frame["target"]
    return Bunch(data=data, target=target, frame=frame, DESCR=_read(f"{name}.txt"), feature_names=list(feature_names))


def _load(name: str, feature_names: list[str], target_names: Any, as_frame: bool, n_classes: int = 10) -> Bunch:
    """Read a data set with classes, and keep the rows whose class is below `n_classes`."""
    rows = _read_rows(name)
    rows = rows[rows[:, -1] < n_classes]
    bunch = _as_bunch(name, rows[:, :-1].copy(), rows[:, -1].astype(np.int64), feature_names, as_frame)
    bunch.target_names = np.array(target_names)
    return bunch


@constrained(return_X_y=[BOOL], as_frame=[BOOL])
def load_iris(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the iris data: 150 flowers of three species, with four measurements each.

    It is a small, easy classification task with 50 rows in each class. The data ships with fastml.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return only the pair `(data, target)`.
    as_frame : bool, default=False
        Whether `data` is a pandas DataFrame and `target` a Series. It needs pandas.

    Returns
    -------
    Bunch or tuple
        The pair `(data, target)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `data`: the features, float64 of shape (150, 4).
        - `target`: each flower's species, from 0 to 2, int64 of shape (150,).
        - `feature_names`: a list with the name of each column of `data`.
        - `target_names`: an array with the name of each class.
        - `filename`, `data_module`: the CSV file's name, and the package that holds it.
        - `frame`: a DataFrame of the features and the target if `as_frame` is true, and otherwise None.
        - `DESCR`: a text that describes the data and credits its source.

    Examples
    --------
    >>> iris = load_iris()
    >>> iris.data.shape, iris.target_names.tolist()
    ((150, 4), ['setosa', 'versicolor', 'virginica'])
    """
    iris = _load("iris", _IRIS_FEATURES, ["setosa", "versicolor", "virginica"], as_frame)
    iris.update(filename="iris.csv", data_module=_DATA_MODULE)
    return (iris.data, iris.target) if return_X_y else iris


@constrained(return_X_y=[BOOL], as_frame=[BOOL])
def load_wine(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the wine data: 178 wines of three cultivars, with 13 chemical measurements each.

    The features' scales differ a thousandfold, so it shows what scaling does for a model. The data ships with fastml.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return only the pair `(data, target)`.
    as_frame : bool, default=False
        Whether `data` is a pandas DataFrame and `target` a Series. It needs pandas.

    Returns
    -------
    Bunch or tuple
        The pair `(data, target)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `data`: the features, float64 of shape (178, 13).
        - `target`: each wine's cultivar, from 0 to 2, int64 of shape (178,).
        - `feature_names`: a list with the name of each column of `data`.
        - `target_names`: an array with the name of each class.
        - `frame`: a DataFrame of the features and the target if `as_frame` is true, and otherwise None.
        - `DESCR`: a text that describes the data and credits its source.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = load_wine(return_X_y=True)
    >>> X.shape, np.bincount(y).tolist()
    ((178, 13), [59, 71, 48])
    """
    wine = _load("wine", _WINE_FEATURES, ["class_0", "class_1", "class_2"], as_frame)
    return (wine.data, wine.target) if return_X_y else wine


@constrained(n_class=[integer(1, 10)], return_X_y=[BOOL], as_frame=[BOOL])
def load_digits(*, n_class: int = 10, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the digits data: 1,797 handwritten digits of 8 by 8 pixels.

    Each of the ten digits has about 180 images, whose pixels run from 0 to 16. The data ships with fastml.

    Parameters
    ----------
    n_class : int, default=10
        How many classes to load, from 1 to 10. Only the digits below it are kept.
    return_X_y : bool, default=False
        Whether to return only the pair `(data, target)`.
    as_frame : bool, default=False
        Whether `data` is a pandas DataFrame and `target` a Series. It needs pandas.

    Returns
    -------
    Bunch or tuple
        The pair `(data, target)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `data`: the features, float64 of shape (n_samples, 64).
        - `target`: the digit that each image shows, int64 of shape (n_samples,).
        - `feature_names`: a list with the name of each column of `data`.
        - `target_names`: an array with the name of each class.
        - `images`: the same pixels as an array of shape (n_samples, 8, 8).
        - `frame`: a DataFrame of the features and the target if `as_frame` is true, and otherwise None.
        - `DESCR`: a text that describes the data and credits its source.

    Examples
    --------
    >>> load_digits(n_class=2).images.shape
    (360, 8, 8)
    """
    pixels = [f"pixel_{row}_{column}" for row in range(8) for column in range(8)]
    digits = _load("digits", pixels, range(10), as_frame, n_class)
    digits.images = np.array(digits.data).reshape(-1, 8, 8)
    return (digits.data, digits.target) if return_X_y else digits


@constrained(return_X_y=[BOOL], as_frame=[BOOL])
def load_breast_cancer(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the Wisconsin breast cancer data: 569 tumours, with 30 measurements of their cells' nuclei.

    It is a task with two classes, and with features that are strongly correlated. The data ships with fastml.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return only the pair `(data, target)`.
    as_frame : bool, default=False
        Whether `data` is a pandas DataFrame and `target` a Series. It needs pandas.

    Returns
    -------
    Bunch or tuple
        The pair `(data, target)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `data`: the features, float64 of shape (569, 30).
        - `target`: 0 for a malignant tumour and 1 for a benign one, int64 of shape (569,).
        - `feature_names`: an array with the name of each column of `data`.
        - `target_names`: an array with the name of each class.
        - `filename`, `data_module`: the CSV file's name, and the package that holds it.
        - `frame`: a DataFrame of the features and the target if `as_frame` is true, and otherwise None.
        - `DESCR`: a text that describes the data and credits its source.

    Examples
    --------
    >>> cancer = load_breast_cancer()
    >>> cancer.data.shape, cancer.target_names.tolist()
    ((569, 30), ['malignant', 'benign'])
    """
    names = [form.format(name) for form in ("mean {}", "{} error", "worst {}") for name in _NUCLEUS_PROPERTIES]
    cancer = _load("breast_cancer", names, ["malignant", "benign"], as_frame)
    cancer.update(feature_names=np.array(names), filename="breast_cancer.csv", data_module=_DATA_MODULE)
    return (cancer.data, cancer.target) if return_X_y else cancer


@constrained(return_X_y=[BOOL], as_frame=[BOOL], scaled=[BOOL])
def load_diabetes(*, return_X_y: bool = False, as_frame: bool = False, scaled: bool = True) -> Any:
    """Load the diabetes data: 442 patients with ten measurements each, and their disease's progress a year later.

    It is a small, noisy regression task, of which a linear model explains about half. The data ships with fastml.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return only the pair `(data, target)`.
    as_frame : bool, default=False
        Whether `data` is a pandas DataFrame and `target` a Series. It needs pandas.
    scaled : bool, default=True
        Whether to centre each column and scale it to a sum of squares of 1. Otherwise it has its original units.

    Returns
    -------
    Bunch or tuple
        The pair `(data, target)` if `return_X_y` is true. Otherwise a dictionary whose keys are also attributes:

        - `data`: the features, float64 of shape (442, 10).
        - `target`: the measure of progress, from 25 to 346, float64 of shape (442,).
        - `feature_names`: a list with the name of each column of `data`.
        - `data_filename`, `target_filename`, `data_module`: the name of the CSV file with both, and its package.
        - `frame`: a DataFrame of the features and the target if `as_frame` is true, and otherwise None.
        - `DESCR`: a text that describes the data and credits its source.

    Examples
    --------
    >>> X, y = load_diabetes(return_X_y=True, scaled=False)
    >>> X[0, :3].tolist(), y[:2].tolist()
    ([59.0, 2.0, 32.1], [151.0, 75.0])
    """
    rows = _read_rows("diabetes")
    data, target = rows[:, :-1].copy(), rows[:, -1].copy()
    if scaled:
        data = (data - data.mean(axis=0)) / data.std(axis=0) / len(data) ** 0.5
    diabetes = _as_bunch("diabetes", data, target, _DIABETES_FEATURES, as_frame)
    diabetes.update(data_filename="diabetes.csv", target_filename="diabetes.csv", data_module=_DATA_MODULE)
    return (diabetes.data, diabetes.target) if return_X_y else diabetes
