import pytest
from numpy.testing import assert_allclose

from fastml import plot
from fastml.exceptions import NotFittedError
from tests.plot.test_descent import X, Y, legend_of
from tests.twins import OURS, THEIRS


@pytest.mark.parametrize("library", [OURS, THEIRS])
def test_the_path_passes_through_the_models_coefficients(library):
    y = X.to_numpy() @ [0.1, 3, 2] + 9
    last = library.ElasticNetCV(l1_ratio=[0.5, 0.9], alphas=9, tol=1e-10)
    model = library.make_pipeline(library.MinMaxScaler(), last).fit(X, y)
    ax = plot.coefficient_path(model, X, y, max_named=2)
    assert legend_of(ax) == ["$b^$", "c", f"alpha = {last.alpha_:.3g}"]
    assert len(ax.collections[0].get_segments()) == 1
    at_best = [line.get_ydata()[line.get_xdata() == last.alpha_][0] for line in ax.lines[:2]]
    assert_allclose(at_best, last.coef_[[1, 2]], 1e-6)


def test_a_single_alpha_lies_within_the_path():
    ax = plot.coefficient_path(OURS.Lasso(0.5, penalty_factor=[0, 1, 1]).fit(X.to_numpy(), Y), X.to_numpy(), Y)
    assert legend_of(ax) == ["x0", "x2", "x1", "alpha = 0.5"]
    assert ax.lines[1].get_ydata()[0] == 0
    assert ax.lines[1].get_xdata()[-1] == pytest.approx(0.05)


def test_other_models_are_refused():
    with pytest.raises(NotFittedError):
        plot.coefficient_path(OURS.Lasso(), X, Y)
    with pytest.raises(TypeError, match="Pass a Lasso"):
        plot.coefficient_path(OURS.Ridge().fit(X, Y), X, Y)
    with pytest.raises(ValueError, match="one target"):
        plot.coefficient_path(OURS.Lasso().fit(X, X), X, X)
