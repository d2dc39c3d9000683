"""The plots of clusterings know models only by their protocol, so scikit-learn's stand for any library's."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.mixture import GaussianMixture

from fastml import plot
from fastml.cluster import KMeans
from fastml.compose import make_column_transformer
from fastml.datasets import make_circles
from fastml.exceptions import NotFittedError
from fastml.metrics import pairwise_distances
from fastml.model_selection import GridSearchCV
from fastml.pipeline import make_pipeline
from fastml.plot import _k_distance
from fastml.preprocessing import OneHotEncoder, StandardScaler
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor

X = np.array([[0, 0], [1, 0], [8, 9], [9, 9]])
CENTRES = [[0.5, 0], [8.5, 9]]


def numbers_of(ax):
    return {int(text.get_text()): list(text.xy) for text in ax.texts}


@pytest.mark.parametrize("n_clusters", [12, 40])
def test_each_cluster_has_its_own_colour_and_the_largest_a_number(n_clusters):
    rows = np.repeat(np.arange(n_clusters), np.arange(n_clusters) + 1)[:, None] * [1.0, 2.0]
    ax = plot.clusters(KMeans(n_clusters, init=np.unique(rows, axis=0)).fit(rows), rows)
    colours = ax.collections[0].get_facecolors()
    assert len(np.unique(colours, axis=0)) == len(np.unique(np.c_[colours, rows], axis=0)) == n_clusters
    assert numbers_of(ax) == {label: [label, 2 * label] for label in range(n_clusters)[-30:]}


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), "passthrough", make_pipeline(KMeans(2))),
        GridSearchCV(make_pipeline(StandardScaler(), KMeans()), {"kmeans__n_clusters": [2]}, cv=2),
        GaussianMixture(2, random_state=0),
    ],
)
def test_centres_are_drawn_in_the_columns_of_x(model):
    points, centres = plot.clusters(model.fit(X), X).collections
    assert_array_equal(points.get_offsets(), X)
    assert_allclose(sorted(centres.get_offsets().tolist()), CENTRES, atol=1e-12)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_may_take_text_that_is_not_drawn(form):
    table = form({"town": list("aabb"), "x": X[:, 0], "y": X[:, 1]})
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    ax = plot.clusters(make_pipeline(encode, KMeans(2)).fit(table), table, columns=("y", -2))
    [points] = ax.collections
    assert_array_equal(points.get_offsets(), X[:, ::-1])
    assert (ax.get_xlabel(), ax.get_ylabel(), set(numbers_of(ax))) == ("y", "x", {0, 1})


def test_noise_is_drawn_apart_and_a_rings_number_is_on_the_ring():
    rows = np.r_[make_circles(200, factor=0.4, random_state=0)[0], [[3, 3]]]
    model = DBSCAN(0.2).fit(rows)
    ax = plot.clusters(model, sparse.csr_array(rows))
    noise, points = ax.collections
    assert (noise.get_offsets().tolist(), len(points.get_offsets())) == ([[3, 3]], 200)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["noise"]
    assert_allclose(sorted(np.hypot(*place) for place in numbers_of(ax).values()), [0.4, 1])
    assert len(plot.clusters(DBSCAN(1e-9).fit(rows), rows).collections) == 1
    with pytest.raises(ValueError, match="X has 9 rows, but this DBSCAN has 201 labels"):
        plot.clusters(model, rows[:9])


def test_a_model_of_a_precomputed_matrix_is_drawn_at_any_coordinates():
    model = SimpleNamespace(metric="precomputed", labels_=np.array([0, 0, 1, 1]), predict=None)
    assert numbers_of(plot.clusters(model, X)) == {0: [0, 0], 1: [8, 9]}


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor(), StandardScaler()])
def test_another_kind_of_model_is_refused_by_name(model):
    model.fit(X, [0, 0, 1, 1])
    for draw in (plot.clusters, plot.elbow, lambda model, _: plot.dendrogram(model)):
        with pytest.raises(TypeError, match=f"which this {type(model).__name__} lacks"):
            draw(model, X)


def test_plots_need_a_fit():
    for model in (KMeans(), DBSCAN(), make_pipeline(StandardScaler(), KMeans()), GridSearchCV(KMeans(), {})):
        with pytest.raises(NotFittedError):
            plot.clusters(model, X)
    with pytest.raises(NotFittedError):
        plot.dendrogram(AgglomerativeClustering())


def test_the_elbow_of_a_pipeline_is_that_of_the_transformed_rows():
    assert_allclose(plot.elbow(make_pipeline(StandardScaler(), KMeans()), X, [1, 4]).lines[0].get_ydata(), [8, 0])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_the_k_distances_up_to_eps_are_dbscans_core_samples(rng, monkeypatch, metric):
    monkeypatch.setattr(_k_distance, "_NEIGHBOURS_PER_BLOCK", 100)
    rows = rng.integers(0, 20, (200, 2))
    distances = pairwise_distances(rows, metric=metric.replace("precomputed", "euclidean"))
    ax = plot.k_distance(distances if metric == "precomputed" else rows, 6, eps=2, metric=metric)
    assert_allclose(ax.lines[0].get_ydata(), np.sort(np.sort(distances)[:, 5]))
    n_core = len(DBSCAN(2, min_samples=6, metric="precomputed").fit(distances).core_sample_indices_)
    assert ax.get_legend().get_texts()[0].get_text() == f"eps = 2: {n_core / 2:.1f}% core samples"
    with pytest.raises(ValueError, match="min_samples is 5, but X has only 4 rows"):
        plot.k_distance(X)


@pytest.mark.parametrize("max_leaves", [2, 12, None])
def test_the_dendrogram_is_scipys(rng, max_leaves):
    rows = rng.normal(size=(50, 2))
    model = AgglomerativeClustering(3, compute_distances=True).fit(rows)
    ax = plot.dendrogram(model, max_leaves=max_leaves)
    theirs = hierarchy.dendrogram(hierarchy.ward(rows), max_leaves or 50, "lastp", no_plot=True)
    assert [text.get_text() for text in ax.get_xticklabels()] == theirs["ivl"]
    corners = np.c_[np.ravel(theirs["icoord"]) / 10 - 0.5, np.ravel(theirs["dcoord"])]
    ours = np.concatenate([line[:2] for line in ax.collections[0].get_segments()])
    assert_allclose(sorted(ours.round(9).tolist()), sorted(corners.round(9).tolist()), atol=1e-8)
    assert (model.distances_ > ax.lines[0].get_ydata()[0]).sum() == 2


def test_a_dendrogram_has_the_colours_of_the_clusters_and_names_as_typed():
    model = make_pipeline(StandardScaler(), AgglomerativeClustering(None, distance_threshold=1)).fit(X)
    ax = plot.dendrogram(model, labels=[r"$\a$", "b", "c", "d"])
    ax.figure.canvas.draw()  # which would fail on bad mathtext
    lines, names = ax.collections[0], [text.get_text() for text in ax.get_xticklabels()]
    by_leaf = {
        names[int(line[0, 0])]: colour
        for line, colour in zip(lines.get_segments(), lines.get_colors(), strict=True)
        if line[0, 1] == 0
    }
    assert_array_equal(
        [by_leaf[name] for name in sorted(names)], plot.clusters(model, X).collections[0].get_facecolors()
    )
    assert ax.lines[0].get_ydata()[0] == 1


def test_a_deep_dendrogram_needs_no_recursion():
    n = 3000
    model = SimpleNamespace(children_=np.c_[np.r_[0, n : 2 * n - 2], 1:n], distances_=np.arange(1.0, n))
    assert len(plot.dendrogram(model, max_leaves=None).collections[0].get_segments()) == 2 * (n - 1)
    assert plot.dendrogram(model).get_xticklabels()[0].get_text() == "(2,971)"


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"children_": [[0, 1]]}, "compute_distances=True"),
        ({"children_": [[0, 1]], "distances_": [1], "labels_": [0, 0, 1]}, "1 of the 2 merges .* compute_full_tree"),
        ({"children_": [[0, 3], [1, 2]], "distances_": [1, 2]}, "after it is made"),
    ],
)
def test_a_dendrogram_says_what_the_model_lacks(attributes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot.dendrogram(SimpleNamespace(**attributes))
