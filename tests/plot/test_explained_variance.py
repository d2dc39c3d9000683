import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastml import plot
from fastml.cluster import KMeans
from fastml.datasets import load_digits
from fastml.decomposition import PCA
from fastml.exceptions import NotFittedError
from fastml.pipeline import make_pipeline

X = load_digits().data[:200]


def test_it_marks_the_components_that_pca_keeps():
    model = PCA().fit(X)
    ax = plot.explained_variance(model, share=0.9)
    assert_allclose(ax.lines[0].get_ydata(), np.cumsum(model.explained_variance_ratio_))
    assert ax.lines[-1].get_xdata()[0] == PCA(0.9).fit(X).n_components_


def test_it_finds_the_step_of_a_pipeline():
    model = make_pipeline(PCA(3), KMeans(2)).fit(X)
    ax = plot.explained_variance(model, share=0.9)
    assert_allclose([bar.get_height() for bar in ax.patches], model[0].explained_variance_ratio_)
    assert "90% is not reached" in [text.get_text() for text in ax.get_legend().get_texts()]
    with pytest.raises(TypeError, match="Pass a PCA"):
        plot.explained_variance(model[1])
    with pytest.raises(NotFittedError):
        plot.explained_variance(PCA())
