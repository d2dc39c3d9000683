import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing

from fastml.preprocessing import FunctionTransformer, PolynomialFeatures
from tests.twins import assert_same, assert_twins


@pytest.mark.parametrize("degree", [1, 2, 3, 5, (2, 3), (3, 3)])
@pytest.mark.parametrize("interaction_only", [False, True])
@pytest.mark.parametrize("include_bias", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_polynomials_match_scikit_learn(rng, degree, interaction_only, include_bias, form):
    X = rng.normal(size=(30, 4)) * (rng.random((30, 4)) < 0.5)

    def call(library):
        model = library.PolynomialFeatures(degree, interaction_only=interaction_only, include_bias=include_bias)
        return model.fit_transform(form(X)), model.powers_, model.get_feature_names_out(), model.n_output_features_

    assert_twins(call)


def test_polynomials_across_blocks_in_either_order(rng):
    X = rng.normal(size=(9000, 10)).astype(np.float32)
    assert_twins(lambda library: library.PolynomialFeatures(3, order="F").fit_transform(X), rtol=1e-6)
    assert PolynomialFeatures(order="F").fit_transform(X).flags.f_contiguous


@pytest.mark.parametrize("interaction_only", [False, True])
def test_either_order_has_scikit_learns_bits_at_any_shape(rng, interaction_only):
    for shape, degree in [((530_000, 2), 2), ((3, 1100), 2), ((70, 5), (4, 6)), ((1, 1), (0, 0)), ((9, 1), (3, 40))]:
        X, options = rng.normal(size=shape).astype(np.float32)[::-1], {"interaction_only": interaction_only}
        expected = preprocessing.PolynomialFeatures(degree, **options).fit_transform(X)
        for order in "CF":
            assert np.array_equal(PolynomialFeatures(degree, order=order, **options).fit_transform(X), expected)


def test_wide_sparse_polynomials_stay_sparse():
    X = sparse.csr_matrix(([2.0, 3], [0, 999_999], [0, 2]), (1, 10**6))
    products = PolynomialFeatures().fit_transform(X)
    assert products.data.tolist() == [1, 2, 3, 4, 6, 9]
    assert products.indices[-1] == products.shape[1] - 1 == 500_001_500_000


@pytest.mark.parametrize(("degree", "message"), [(8, "GiB"), (50, "too large to be indexed"), ((3, 2), "in order")])
def test_impossible_polynomials_are_refused(degree, message):
    with pytest.raises(ValueError, match=message):
        PolynomialFeatures(degree).fit_transform(np.ones((10, 100)))


@pytest.mark.parametrize("names", [None, "one-to-one", lambda self, names: [f"log {name}" for name in names]])
@pytest.mark.parametrize("validate", [False, True])
def test_functions_match_scikit_learn(names, validate):
    X = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}, index=[7, 5])

    def call(library):
        step = library.FunctionTransformer(
            np.log, np.exp, feature_names_out=names, validate=validate, check_inverse=False
        )
        logs = step.fit_transform(X)
        return logs, step.inverse_transform(logs), hasattr(step, "get_feature_names_out")

    assert_twins(call)


def test_functions_that_are_not_inverses_warn():
    with pytest.warns(UserWarning, match="not strictly inverse"):
        FunctionTransformer(np.sqrt, np.exp).fit([[4.0]])
    step = FunctionTransformer(np.round, kw_args={"decimals": 1})
    assert_same(step.transform(np.array([0.26])), np.array([0.3]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_too_few_columns_for_any_interaction_give_no_output(form):
    model = PolynomialFeatures((2, 3), interaction_only=True, include_bias=False)
    assert model.fit_transform(form(np.ones((3, 1)))).shape == (3, 0)
    assert model.powers_.shape == (0, 1)


@pytest.mark.parametrize("hold", [sparse.coo_matrix, sparse.lil_matrix, pd.DataFrame.sparse.from_spmatrix])
def test_products_of_sparse_input_that_is_not_csc_are_csr(hold):
    X = hold(sparse.csr_matrix([[1, 0, 2], [0, 3, 0]]))
    assert_twins(lambda library: library.PolynomialFeatures().fit_transform(X))


def test_a_function_with_an_inverse_takes_no_rows():
    assert_twins(lambda library: library.FunctionTransformer(np.log1p, np.expm1).fit_transform(np.empty((0, 2))))
