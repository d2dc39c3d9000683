import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn.metrics
from matplotlib.figure import Figure

from fastml import metrics
from fastml.datasets import load_iris
from fastml.model_selection import TimeSeriesSplit, cross_validate
from fastml.naive_bayes import GaussianNB

X, CODES = load_iris(return_X_y=True, as_frame=True)
NOT_MATHS = [r"$\nonsense$", "_from $5 to $9"]
y = np.array(["other", "second", "other"])[CODES]
MODEL = GaussianNB().fit(X, y)
CURVES = ["RocCurveDisplay", "PrecisionRecallDisplay"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def contents(display):
    ax, legend = display.ax_, display.ax_.get_legend()
    texts = [*ax.texts, *ax.get_xticklabels(), ax.xaxis.label, ax.yaxis.label, *(legend.texts if legend else [])]
    lines = [(line.get_xydata(), line.get_color(), line.get_linestyle(), line.get_drawstyle()) for line in ax.lines]
    return [(text.get_text(), text.get_color()) for text in texts], lines, [image.get_array() for image in ax.images]


def assert_drawn_alike(name, method, /, *arguments, **options):
    ours, theirs = (
        getattr(getattr(library, name), method)(*arguments, ax=Figure().subplots(), **options)
        for library in (metrics, sklearn.metrics)
    )
    np.testing.assert_equal(contents(ours), contents(theirs))


@pytest.mark.parametrize("name", CURVES)
def test_curves_are_drawn_as_in_scikit_learn(name):
    assert_drawn_alike(name, "from_estimator", MODEL, X, y, pos_label="other", curve_kwargs={"c": "red"})
    results = cross_validate(MODEL, X, y, cv=2, return_estimator=True, return_indices=True)
    assert_drawn_alike(name, "from_cv_results", results, X, y, plot_chance_level=True)
    assert_drawn_alike(name, "from_cv_results", results, X, y, name=["a", "b"], curve_kwargs=[{}, {"ls": ":"}])


def test_a_confusion_matrix_is_drawn_as_in_scikit_learn():
    assert_drawn_alike("ConfusionMatrixDisplay", "from_estimator", MODEL, X, y, normalize="true")
    assert_drawn_alike("ConfusionMatrixDisplay", "from_predictions", y, y[::-1], sample_weight=CODES * 1000)


def test_splits_need_not_use_every_row():
    rows, labels = X.sample(frac=1, random_state=0), y[X.sample(frac=1, random_state=0).index]
    results = cross_validate(MODEL, rows, labels, cv=TimeSeriesSplit(2), return_estimator=True, return_indices=True)
    assert len(metrics.RocCurveDisplay.from_cv_results(results, rows, labels).line_) == 2


def test_the_chance_level_is_the_average_precision_of_guessing_with_weights_too():
    display = metrics.PrecisionRecallDisplay.from_predictions([0, 1], [0.5, 0.5], sample_weight=[1, 3])
    assert display.prevalence_pos_label == display.average_precision == 0.75


@pytest.mark.parametrize("name", [*CURVES, "ConfusionMatrixDisplay"])
def test_a_pickle_holds_no_figure_and_draws_the_same_again(name):
    display = getattr(metrics, name).from_estimator(MODEL, X, y, ax=Figure().subplots())
    saved = pickle.dumps(display)
    assert b"matplotlib" not in saved
    np.testing.assert_equal(contents(pickle.loads(saved).plot(ax=Figure().subplots())), contents(display))


def test_users_text_stays_text():
    _, axes = plt.subplots(1, 3)
    metrics.ConfusionMatrixDisplay.from_predictions(NOT_MATHS, NOT_MATHS, ax=axes[0])
    for name, ax in zip(CURVES, axes[1:], strict=True):
        ax.plot([0, 1], label="$x^2$")
        for text in NOT_MATHS:
            getattr(metrics, name).from_predictions(NOT_MATHS, [0, 1], pos_label=text, name=text, ax=ax)
        own, *entries = ax.get_legend().texts
        assert own.get_parse_math()
        assert [entry.get_text().partition(" (")[0] for entry in entries] == NOT_MATHS
    ax.figure.canvas.draw()  # mathtext would raise
