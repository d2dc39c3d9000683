"""Kernels and the dual problem, straight from their definitions."""

import numpy as np
from scipy import sparse


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def kernel_of(model, X, Y):
    X, Y = dense(X), dense(Y)
    if model.kernel == "rbf":
        return np.exp(-model._gamma * np.array([np.square(Y - row).sum(axis=1) for row in X]))
    inner = model._gamma * X @ Y.T + model.coef0
    return {"linear": X @ Y.T, "poly": inner**model.degree, "sigmoid": np.tanh(inner)}[model.kernel]


def coefficients_of(model, n_rows):
    """Of a regressor or a classifier of two classes, for every row."""
    coefficients = np.zeros(n_rows)
    coefficients[model.support_] = dense(model.dual_coef_)[0]
    return coefficients


def objective(K, targets, coefficients, epsilon=0):
    return coefficients @ K @ coefficients / 2 - targets @ coefficients + epsilon * np.abs(coefficients).sum()


def violation(errors, coefficients, lower, upper, epsilon=0):
    """How far targets less decisions are from the optimality conditions, for coefficients that must be feasible."""
    assert np.all((lower <= coefficients) & (coefficients <= upper))
    assert abs(coefficients.sum()) <= 1e-11 * np.abs(coefficients).max()
    too_low = (errors - np.where(coefficients < 0, -epsilon, epsilon))[coefficients < upper]
    too_high = (np.where(coefficients > 0, epsilon, -epsilon) - errors)[coefficients > lower]
    return max(too_low.max(), too_high.max())


def classifier_violation(decisions, coefficients, is_positive, bounds):
    lower, upper = np.where(is_positive, 0, -bounds), np.where(is_positive, bounds, 0)
    return violation(np.where(is_positive, 1, -1) - decisions, coefficients, lower, upper)
