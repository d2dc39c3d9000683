"""Logistic regression by Newton's method in 100 decimal digits, as an oracle that no condition number troubles."""

from decimal import Decimal, localcontext

import numpy as np

exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


def _solve(A, b):
    rows = np.column_stack([A, b])
    for i in range(len(b)):
        rows[i] /= rows[i, i]
        rows[np.arange(len(b)) != i] -= np.outer(np.delete(rows[:, i], i), rows[i])
    return rows[:, -1]


def optimal_probabilities(model, X, y, weights):
    """Return the probabilities at the optimum of a fitted model's objective, starting from its coefficients.

    With L1, a step ends where a coefficient reaches 0, and a zero is freed once its gradient outweighs its penalty.
    """
    with localcontext(prec=100):
        d, k, n_classes = X.shape[1], len(model.coef_), len(model.classes_)
        X, weights = exact(np.c_[X, np.ones((len(X), int(model.fit_intercept)))]), exact(weights)
        w = exact(np.c_[model.coef_, model.intercept_][:, : X.shape[1]]).ravel()
        is_penalised = np.tile((np.arange(X.shape[1]) < d) | (model.solver == "liblinear" and k == 1), k)
        l1, l2 = (exact(is_penalised * share / model.C) for share in (model.l1_ratio, 1 - model.l1_ratio))
        signs = np.sign(w)
        for _ in range(60):
            scores = np.c_[exact(np.zeros((len(X), n_classes - k))), X @ w.reshape(k, -1).T]
            powers = np.exp(scores - scores.max(axis=1, keepdims=True))
            shares = powers / powers.sum(axis=1, keepdims=True)
            p = shares[:, -k:]
            gradient = (((shares - exact(np.eye(n_classes)[y]))[:, -k:].T * weights) @ X).ravel() + l2 * w
            blocks = [[X.T * (weights * p[:, a] * (int(a == b) - p[:, b])) @ X for b in range(k)] for a in range(k)]
            hessian = np.block(blocks)
            hessian += np.diag(l2 + (hessian.diagonal() + 1) * Decimal("1e-70"))
            free = np.flatnonzero((signs != 0) | (l1 == 0))
            slopes = (gradient + l1 * signs)[free]
            step = -_solve(hessian[np.ix_(free, free)], slopes)
            if -step @ slopes < (1e-56 if l1.any() else 1e-16):
                excess = np.where(signs == 0, abs(gradient) - l1, 0) * (l1 > 0)
                if excess.max() < 1e-9:
                    return shares.astype(float)
                signs[excess.argmax()] = -np.sign(gradient[excess.argmax()])
                continue
            change = exact(np.zeros(len(w)))
            change[free] = step
            moves = np.c_[exact(np.zeros((len(X), n_classes - k))), X @ change.reshape(k, -1).T]
            margins, gains = (values[range(len(y)), y][:, None] - values for values in (scores, moves))
            step /= max(1, (-gains / (abs(margins) / 2 + 2)).max())  # a row that is sure has no curvature to stop it
            to_zero = {-w[i] / s: i for i, s in zip(free, step, strict=True) if l1[i] and signs[i] * (w[i] + s) < 0}
            w[free] += step * min(to_zero, default=1)
            if to_zero:
                w[to_zero[min(to_zero)]] = signs[to_zero[min(to_zero)]] = 0
    raise AssertionError("The model is too far from the optimum for Newton's method.")
