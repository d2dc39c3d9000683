import io
import itertools
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import sklearn.tree
from matplotlib import pyplot

from fastml import plot
from fastml.datasets import load_wine
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_graphviz, export_text, plot_tree

X, y = load_wine(return_X_y=True)
NAMES = [f"column {i}" for i in range(13)]
THEIR_TREES = [
    sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y),
    sklearn.tree.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, np.c_[y, y > 0], np.linspace(0.1, 1, 178)),
    sklearn.tree.DecisionTreeRegressor(max_leaf_nodes=9, random_state=0).fit(X, X[:, 0]),
    sklearn.tree.DecisionTreeRegressor(max_depth=1, random_state=0).fit(X, X),
]
AWKWARD = ['R&D <5"', "a\\b", "x>y", "\\N \\n\\", "&amp; <b>]</b>", "$a_1$ 年龄 {x|y}", "]"]


@pytest.mark.parametrize("model", THEIR_TREES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"feature_names": NAMES, "class_names": list("abc"), "filled": True, "rounded": True, "fontname": "sans"},
        {"class_names": True, "special_characters": True, "node_ids": True, "label": "root", "precision": 1},
        {"max_depth": 0, "filled": True, "leaves_parallel": True},
        {"proportion": True, "impurity": False, "rotate": True, "leaves_parallel": True, "label": "none"},
    ],
)
def test_dot_is_scikit_learns(model, options):
    theirs = sklearn.tree.export_graphviz(model, **options)
    assert export_graphviz(model, **options).replace(".0,", ",").replace(".0]", "]") == theirs.replace(
        ".0,", ","
    ).replace(".0]", "]")


@pytest.mark.parametrize("model", THEIR_TREES[:1] + THEIR_TREES[2:])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 1, "spacing": 1, "decimals": 4},
        {"feature_names": NAMES, "class_names": list("abc"), "show_weights": True},
    ],
)
def test_text_is_scikit_learns(model, options):
    assert export_text(model, **options) == sklearn.tree.export_text(model, **options)


def test_text_names_a_class_for_each_output():
    model = DecisionTreeClassifier().fit([[0], [1]], [[3, 6], [4, 5]])
    assert export_text(model).splitlines()[1::2] == ["|   |--- class: 3, 6", "|   |--- class: 4, 5"]
    text = export_text(model, class_names=[["no", "yes"], ["low", "high"]], show_weights=True, decimals=0)
    assert text.splitlines()[1] == "|   |--- weights: [1, 0], [0, 1] class: no, high"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["no", "yes"], "a list of names for each"),
        (np.array(["a", "b"]), "a list of names for each"),
        ([0, 1], "a list of names for each"),
        ([["no", "yes"]], "2 outputs"),
        ([["no", "yes"], ["low"]], "Got 1 .* 2 classes in output 1"),
    ],
)
def test_text_refuses_class_names_that_do_not_fit_the_outputs(names, message):
    with pytest.raises(ValueError, match=message):
        export_text(DecisionTreeClassifier().fit([[0], [1]], [[3, 6], [4, 5]]), class_names=names)


def test_dot_goes_to_a_path_or_a_file(tmp_path):
    model, file = DecisionTreeRegressor().fit([[0], [1]], [0, 1]), io.StringIO()
    for out in (tmp_path / "a.dot", str(tmp_path / "b.dot"), file):
        assert export_graphviz(model, out, feature_names=["年龄"]) is None
    texts = {file.getvalue(), *(path.read_text("utf-8") for path in tmp_path.iterdir())}
    assert texts == {export_graphviz(model, feature_names=["年龄"])}
    with pytest.raises(ValueError, match="Length of feature_names, 2"):
        export_graphviz(model, tmp_path / "a.dot", feature_names=["a", "b"])
    assert (tmp_path / "a.dot").read_text("utf-8") in texts


@pytest.mark.skipif(not shutil.which("dot"), reason="install graphviz")
@pytest.mark.parametrize("special_characters", [False, True])
@pytest.mark.parametrize("name", AWKWARD)
def test_graphviz_draws_names_as_typed(name, special_characters):
    model = DecisionTreeClassifier(categorical_features=[0]).fit([[name], ["b"], ["b"]], [0, 1, 1])
    options = {"feature_names": [name], "class_names": [name, "bell\a"], "label": "root"}
    dot = export_graphviz(model, special_characters=special_characters, **options)
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True).stdout
    texts = {element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {f"{name} in {{{name}}}", name, "class = bell␇"} <= texts


def test_a_split_on_many_categories_shows_a_few_names_and_a_count():
    towns = np.array([f"town {i:04}" for i in range(2400)], object)
    towns[0] = "a" * 20_000
    model = DecisionTreeClassifier(categorical_features=[0]).fit(towns[:, None], np.arange(2400) >= 1100)
    listed = f"in {{{'a' * 37}..., town 0001, town 0002, town 0003 and 1,096 more}}"
    dot = export_graphviz(model)
    assert listed in export_text(model)
    for box in (dot.replace("\\n", "\n"), plot_tree(model)[0].get_text()):
        assert listed in box.replace("\n", " ")
        assert "\ntown 0001, town 0002,\n" in box
    if shutil.which("dot"):
        subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("precision", [0, 3, 12])
def test_long_lists_of_values_wrap_as_scikit_learns(rng, n_outputs, precision):
    labels, weights = rng.integers(0, 40, (178, n_outputs)), 10 ** rng.uniform(-6, 5, 178)
    model = sklearn.tree.DecisionTreeClassifier(max_depth=3).fit(X, labels, weights)
    assert export_graphviz(model, precision=precision) == sklearn.tree.export_graphviz(model, precision=precision)


def test_a_plot_has_scikit_learns_boxes_and_none_overlap():
    options = {"feature_names": NAMES, "class_names": list("abc"), "filled": True, "max_depth": 3}
    theirs = [box.get_text() for box in sklearn.tree.plot_tree(THEIR_TREES[0], **options)]
    ours = plot_tree(THEIR_TREES[0], **options)
    assert [box.get_text() for box in ours] == [text.replace(".0,", ",").replace(".0]", "]") for text in theirs]
    pyplot.gcf().canvas.draw()
    areas = [box.get_bbox_patch().get_window_extent() for box in ours if box.get_bbox_patch()]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(areas, 2))


def test_a_plot_reads_no_mathtext_and_returns_its_axes():
    ax = plot.tree(DecisionTreeRegressor().fit([[0], [1]], [0, 1]), feature_names=["$\\broken{$"], filled=True)
    ax.figure.canvas.draw()
    assert ax.texts[0].get_text().startswith("$\\broken{$ <= 0.5")
