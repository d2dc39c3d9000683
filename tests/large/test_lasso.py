import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastml.base import clone
from fastml.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    lasso_path,
)
from fastml.model_selection import KFold, ShuffleSplit
from tests.large.files import mapped, with_peak
from tests.large.forms import uneven
from tests.large.test_linear import LABELS, WEIGHTS, X, Y

EXACT = {"tol": 1e-12, "alphas": 4}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ElasticNet(0.1, tol=1e-12, penalty_factor=[0, 1, 1, 2, 1]), np.column_stack([Y, -Y])),
        (LassoCV(cv=2, **EXACT), Y),
        (ElasticNetCV(cv=KFold(3, shuffle=True, random_state=0), **EXACT), Y),
        (LassoCV(cv=ShuffleSplit(2, random_state=0), **EXACT), Y),
        (RidgeCV(scoring="r2", store_cv_results=True), Y),
        (RidgeClassifier(class_weight="balanced"), LABELS),
        (RidgeClassifierCV(), LABELS > 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_dask_gives_the_model_of_one_machine(model, y):
    local, distributed = (clone(model).fit(form(X), form(y), WEIGHTS) for form in (np.asarray, uneven))
    for name in ("coef_", "intercept_", "alpha_", "mse_path_", "best_score_", "cv_results_"):
        assert_allclose(getattr(distributed, name, 0), getattr(local, name, 0), atol=1e-9, strict=True, err_msg=name)


def test_a_path_on_dask():
    assert_allclose(lasso_path(uneven(X), uneven(Y), **EXACT)[1], lasso_path(X, Y, **EXACT)[1], atol=1e-9)


def test_what_needs_all_the_rows_is_refused_by_name():
    with pytest.raises(ValueError, match="RidgeCV cannot take Dask input unless cv=None"):
        RidgeCV(cv=3).fit(uneven(X), uneven(Y))
    with pytest.raises(ValueError, match="RidgeClassifier cannot take Dask input with several labels"):
        RidgeClassifier().fit(uneven(X), uneven(X > 0))


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LassoCV(alphas=3, cv=KFold(2, shuffle=True, random_state=0)), (80_000, 100)),
        (Lasso(0.035), (400, 10_000)),
        (RidgeCV(), (80_000, 100)),
    ],
    ids=["tall", "wide", "ridge"],
)
def test_a_file_is_never_copied_whole(model, shape, rng, tmp_path):
    values, y = rng.integers(2, size=shape, dtype=np.int8), rng.integers(2, size=shape[0])
    rows, expected = mapped(values, tmp_path), clone(model).fit(values, y)
    assert with_peak(lambda: model.fit(rows, y))[1] < 8 * rows.size / 2
    assert_allclose(model.coef_, expected.coef_, atol=1e-12)
