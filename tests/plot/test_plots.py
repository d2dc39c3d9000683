import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from fastml import plot
from fastml.base import BaseEstimator
from fastml.cluster import KMeans
from fastml.model_selection import GridSearchCV
from tests.programs import run

NOT_MATHS = [r"$\nonsense$", "_from $5 to $9"]


class Echo(BaseEstimator):
    def __init__(self, level=1, label=""):
        self.level = level
        self.label = label

    def fit(self, X):
        return self

    def score(self, X):
        return self.level + len(self.label)


def search(**grid):
    return GridSearchCV(Echo(), grid, cv=2).fit(np.zeros((4, 1)))


def texts_of(ax):
    ax.figure.canvas.draw()  # which would fail on bad mathtext
    return {text.get_text(): text for text in ax.findobj(Text)}


def test_the_confusion_matrix_has_true_classes_in_rows():
    ax = plt.subplots()[1]
    assert plot.confusion_matrix(["a", "b", "b", "b"], ["a", "a", "a", "b"], ax=ax) is ax
    assert ax.images[0].get_array().tolist() == [[1, 0], [2, 1]]
    assert {text.get_position(): text.get_text() for text in ax.texts}[0, 1] == "2"


def test_the_counts_of_twenty_classes_fit_their_cells_or_give_way_to_a_colour_bar():
    classes, counts = np.arange(20), np.full(20, 1448)
    ax = plot.confusion_matrix(classes, classes, sample_weight=counts)
    ax.figure.draw_without_rendering()
    assert ax.texts[0].get_text() == "1448"
    assert ax.texts[0].get_window_extent().width < 0.9 * ax.bbox.width / 20
    assert ax.texts[0].get_fontsize() >= 7
    small = plot.confusion_matrix(classes, classes, sample_weight=counts, ax=plt.subplots(figsize=(3, 3))[1])
    assert (len(small.texts), len(small.figure.axes), small.figure.get_figwidth()) == (0, 2, 3)


def test_a_search_has_a_line_for_each_other_setting_best_first():
    ax = plot.grid_search(search(level=[3, 1, 2], label=["a", "bb"]))
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 3], [2, 4], [3, 5]],
        [[1, 2], [2, 3], [3, 4]],
        [[3, 5]],
    ]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["label=bb", "label=a"]
    assert plot.grid_search(search(level=[0.001, 0.1, 10])).get_xscale() == "log"
    with pytest.raises(ValueError, match="no parameter 'levle'"):
        plot.grid_search(search(level=[1]), "levle")


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot.confusion_matrix(NOT_MATHS, NOT_MATHS),
        lambda: plot.grid_search(search(label=NOT_MATHS)),
        lambda: plot.grid_search(search(label=NOT_MATHS, level=[1, 2, 3])),
    ],
)
def test_labels_are_drawn_as_typed_in_the_users_font(draw):
    with plt.rc_context({"font.family": "DejaVu Serif"}):
        texts = texts_of(draw())
    for label in NOT_MATHS:
        [text] = [text for shown, text in texts.items() if shown.endswith(label)]
        assert (text.get_parse_math(), text.get_fontfamily()) == (False, ["DejaVu Serif"])


def test_without_matplotlib_the_extra_is_named():
    program = "import sys; sys.modules['matplotlib'] = None; from fastml import plot; plot.confusion_matrix([0], [0])"
    assert "plot extra" in run("-c", program, check=False).stderr


def test_clusters_are_drawn_on_named_columns():
    table = pd.DataFrame({NOT_MATHS[0]: [0, 1, 9], "b": [5, 5, 5], NOT_MATHS[1]: [0, 2, 9]})
    ax = plot.clusters(KMeans(2, init=table[::2]).fit(table), table, columns=(0, NOT_MATHS[1]))
    points, centres = ax.collections
    assert centres.get_offsets().tolist() == [[0.5, 1], [9, 9]]
    assert [tuple(colour) == tuple(points.get_facecolors()[0]) for colour in points.get_facecolors()] == [
        True,
        True,
        False,
    ]
    assert not any(texts_of(ax)[label].get_parse_math() for label in NOT_MATHS)


def test_the_elbow_has_no_silhouette_for_one_cluster():
    ax = plot.elbow(KMeans(random_state=0), [[0], [0], [8], [8]], [1, 2], silhouette=True)
    assert ax.lines[0].get_xydata().tolist() == [[1, 64], [2, 0]]
    np.testing.assert_equal(ax.figure.axes[1].lines[0].get_ydata(), [np.nan, 1])
