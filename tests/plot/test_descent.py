import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import colors
from numpy.testing import assert_allclose, assert_array_equal

from fastml import plot
from fastml.linear_model import LinearRegression, SGDClassifier, SGDRegressor
from fastml.tree import DecisionTreeClassifier

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "$b^$", "c"])
Y = X.to_numpy() @ [1, 2, 3]
RECORDED = {"max_iter": 8, "tol": None, "record_path": True, "random_state": 0}


def legend_of(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_paths_and_curves_are_the_recorded_ones():
    models = [SGDRegressor(optimizer=name, **RECORDED).fit(X, Y) for name in ("sgd", "adam")]
    ax = plot.descent_path(models, X, Y, parameters=("$b^$", "intercept"))
    assert (legend_of(ax), ax.get_xlabel()) == (["sgd", "adam"], "$b^$")
    assert_array_equal(ax.lines[1].get_xydata(), np.c_[models[1].coef_path_[:, 1], models[1].intercept_path_])
    ax = plot.loss_curve({"_$x^$": models[0]})
    assert (legend_of(ax), list(ax.lines[0].get_ydata())) == (["_$x^$"], models[0].loss_curve_)


def test_contours_are_of_the_objective():
    model = SGDClassifier(alpha=0.5, **RECORDED).fit(X, Y > 0)
    contours = plot.descent_path(model, X, Y > 0).collections[0]
    w = np.append(contours.get_paths()[4].vertices[0], model.coef_[0, 2])
    hinge = (1 - np.sign(Y) * (X.to_numpy() @ w + model.intercept_)).clip(0).mean()
    assert_allclose(hinge + 0.25 * w @ w, contours.levels[4], rtol=1e-2)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_regions_have_their_points_colours(table):
    rows, labels = table({"$a^$": [0, 0, 9], "b": [0, 9, 0]}), ["low", "$up^$", "right"]
    ax = plot.decision_boundary(DecisionTreeClassifier().fit(rows, labels), rows, labels)
    assert legend_of(ax) == sorted(labels)
    corners = ax.images[0].get_array()[[0, -1, 0], [0, 0, -1]]
    assert_array_equal(corners, colors.to_rgba_array(["C1", "C0", "C2"]))
    assert_array_equal(corners, ax.collections[0].get_facecolors())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.descent_path(SGDRegressor().fit(X, Y), X, Y), "record_path=True"),
        (lambda: plot.descent_path(SGDRegressor(**RECORDED).fit(X, Y), X, Y, parameters=(0, "a")), "two of"),
        (lambda: plot.descent_path(SGDClassifier(**RECORDED).fit(X, np.arange(40) % 3), X, Y), "more than two"),
        (lambda: plot.loss_curve(LinearRegression().fit(X, Y)), "no loss_curve_"),
        (lambda: plot.decision_boundary(SGDClassifier().fit(X, Y > 0), X), "X has 3"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
