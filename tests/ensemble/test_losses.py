"""The losses of boosting, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn._loss import loss as oracle

from fastml.ensemble import _losses

pytestmark = pytest.mark.kernels

LOSSES = {
    "squared": (_losses.SquaredError(), oracle.HalfSquaredError()),
    "absolute": (_losses.AbsoluteError(), oracle.AbsoluteError()),
    "pinball": (_losses.Pinball(0.2), oracle.PinballLoss(quantile=0.2)),
    "huber": (_losses.Huber(1.5), oracle.HuberLoss(delta=1.5)),
    "poisson": (_losses.Poisson(), oracle.HalfPoissonLoss()),
    "gamma": (_losses.Gamma(), oracle.HalfGammaLoss()),
    "exponential": (_losses.Exponential(), oracle.ExponentialLoss()),
    "binomial": (_losses.log_loss(2), oracle.HalfBinomialLoss()),
    "multinomial": (_losses.log_loss(5), oracle.HalfMultinomialLoss(n_classes=5)),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_its_derivatives_and_its_link_are_scikit_learns(name):
    (ours, theirs), random, n = LOSSES[name], np.random.RandomState(0), 1003
    is_classifier = hasattr(ours, "probabilities")
    y = random.randint(max(ours.n_outputs, 2), size=n).astype(float) if is_classifier else random.gamma(2, size=n)
    raw = random.normal(size=(ours.n_outputs, n)) * random.choice([0.1, 3, 30], n)
    by_row = np.ascontiguousarray(raw.T).squeeze()
    for weights in (None, random.randint(4, size=n).astype(float)):
        gradients, hessians = np.empty_like(raw), np.empty_like(raw)
        mean = ours.evaluate(y, raw, weights, gradients, hessians)
        assert mean == ours.evaluate(y, raw, weights) == pytest.approx(theirs(y, by_row, weights), rel=1e-13)
        expected = theirs.gradient_hessian(y, by_row, weights)
        assert_allclose(gradients.T.squeeze(), expected[0], rtol=1e-14, atol=1e-14)
        if name != "huber":  # its leaves come from a line search
            assert_allclose(hessians.T.squeeze(), expected[1], rtol=1e-14, atol=1e-14)
        assert_allclose(ours.baseline(y, weights), theirs.fit_intercept_only(y, weights), rtol=1e-12)
    assert_allclose(ours.inverse_link(raw).T.squeeze(), theirs.link.inverse(by_row), rtol=1e-13)
    if is_classifier:
        assert_allclose(ours.probabilities(raw), theirs.predict_proba(by_row), atol=1e-15)


def test_a_confident_prediction_keeps_the_digits_of_its_small_loss():
    for raw in (20.0, 100.0, 600.0):
        gradient = np.empty((1, 1))
        loss = _losses.Binomial().evaluate(np.ones(1), np.array([[raw]]), None, gradient)
        assert_allclose([loss, -gradient.item()], [np.log1p(np.exp(-raw)), 1 / (1 + np.exp(raw))], rtol=1e-15)
