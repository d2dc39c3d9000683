"""Curves, kappa, probabilities, regression errors and mutual information: against scikit-learn and by definition."""

import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from scipy import sparse

from fastml import metrics
from fastml.exceptions import UndefinedMetricWarning

random = np.random.default_rng(0)
TRUE, PREDICTED = random.integers(0, 4, (2, 90))
WORDS = np.where(TRUE > 1, "yes", "no")
PROBA, WEIGHTS = random.dirichlet(np.ones(4), 90), random.integers(0, 4, 90)
TIED = PROBA.round(1)
AMOUNTS, GUESSES = random.gamma(2, size=(2, 90, 3))
OUTPUTS = [{}, {"multioutput": "raw_values"}, {"multioutput": [1, 2, 5]}]
CASES = {
    "roc_curve precision_recall_curve": [
        (true, scores, {"drop_intermediate": drop, "pos_label": positive})
        for true, positive in [(TRUE > 1, None), (WORDS, "no"), (TRUE, 2)]
        for scores in (PROBA[:, 0].astype(np.float32), TIED[:, 0], PREDICTED)
        for drop in (False, True)
    ],
    "cohen_kappa_score": [
        (TRUE, np.maximum(TRUE - 1, PREDICTED), {"weights": weights, "labels": labels})
        for weights in (None, "linear", "quadratic")
        for labels in (None, [3, 7, 0, 1])
    ],
    "class_likelihood_ratios": [(TRUE > 1, PREDICTED > 0, {}), (WORDS, WORDS[::-1], {"labels": ["yes", "no"]})],
    "top_k_accuracy_score": [(TRUE, TIED, {}), (WORDS, TIED[:, 0] - 0.2, {"k": 1, "normalize": False})],
    "brier_score_loss d2_brier_score": [(WORDS, PROBA[:, 0], {"pos_label": "no"}), (TRUE // 2 + 1, PROBA[:, 0], {})],
    "brier_score_loss d2_brier_score d2_log_loss_score": [
        (TRUE, PROBA, {}),
        (np.eye(4)[TRUE], PROBA, {}),
        (TRUE % 3, PROBA, {"labels": [0, 1, 2, 3]}),
    ],
    "explained_variance_score": [(AMOUNTS * [1, 10, 100], GUESSES, {"multioutput": "variance_weighted"})],
    "explained_variance_score d2_absolute_error_score median_absolute_error mean_absolute_percentage_error "
    "mean_squared_log_error root_mean_squared_log_error": [(AMOUNTS, GUESSES, options) for options in OUTPUTS],
    "mean_poisson_deviance": [(TRUE, GUESSES[:, 0], {})],
    "mean_gamma_deviance": [(AMOUNTS[:, 0], GUESSES[:, 0], {})],
}


def assert_agree(name, *arguments, **options):
    ours, theirs = (getattr(library, name)(*arguments, **options) for library in (metrics, sklearn.metrics))
    for mine, expected in zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]:
        np.testing.assert_allclose(mine, expected, rtol=1e-11, atol=1e-14, strict=True, err_msg=f"{name} {options}")


@pytest.mark.parametrize("names", CASES)
def test_scores_match_scikit_learn(names):
    for name, (true, given, options), weights in itertools.product(names.split(), CASES[names], [None, WEIGHTS]):
        assert_agree(name, true, given, sample_weight=weights, **options)


def test_scores_without_weights_match_scikit_learn():
    assert_agree("max_error", TRUE, GUESSES[:, 0])
    assert_agree("auc", np.sort(GUESSES[:, 0])[::-1], TRUE)
    for table in (np.eye(3, 4, dtype=int) + np.array([0, 1, 2, 0]), sparse.csr_matrix(np.eye(3, dtype=int))):
        assert_agree("mutual_info_score", None, None, contingency=table)
    for labels in [(TRUE, TRUE // 2 * PREDICTED), (WORDS, np.arange(90) // 2), ([0, 0], [1, 2]), ([], []), ([1], [2])]:
        for name in ("homogeneity_score", "completeness_score", "mutual_info_score")[: 2 + bool(len(labels[0]))]:
            assert_agree(name, *labels)
        assert_agree("v_measure_score", *labels, beta=2)
        for average in ("arithmetic", "geometric", "min", "max"):
            assert_agree("normalized_mutual_info_score", *labels, average_method=average)
            assert_agree("adjusted_mutual_info_score", *labels, average_method=average)


def test_every_scorer_of_scikit_learn_exists():
    assert metrics.get_scorer_names() == sklearn.metrics.get_scorer_names()


def test_information_by_chance_is_the_mean_over_all_orders():
    true, predicted = [0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 2]
    by_chance = np.mean([metrics.mutual_info_score(true, order) for order in set(itertools.permutations(predicted))])
    mutual, entropy = metrics.mutual_info_score(true, predicted), metrics.mutual_info_score(true, true)
    expected = (mutual - by_chance) / (entropy - by_chance)
    assert metrics.adjusted_mutual_info_score(true, predicted, average_method="min") == pytest.approx(expected, 1e-13)


def test_information_by_chance_keeps_its_digits_on_many_rows():
    rows = np.arange(400_000)  # chance gives 1 / 2n for two halves, up to a relative 2 / n
    expected = -1 / (2 * len(rows) * math.log(2) - 1)
    assert metrics.adjusted_mutual_info_score(rows % 2, rows // 2 % 2) == pytest.approx(expected, rel=1e-5)


def test_equal_weights_give_the_plain_median_however_they_round():
    for n_rows, weight in itertools.product([1, 2, 7, 30, 90], [0.1, 1e-20, 3e200]):
        true, guesses = AMOUNTS[:n_rows, 0], GUESSES[:n_rows, 0]
        median = metrics.median_absolute_error(true, guesses, sample_weight=np.full(n_rows, weight))
        assert median == metrics.median_absolute_error(true, guesses) == np.median(abs(true - guesses))


def test_extreme_values_are_scored_exactly():
    for scale in (1e-200, 1e200):
        assert metrics.explained_variance_score(np.array([1, 3]) * scale, np.array([1, 2]) * scale) == pytest.approx(
            0.75
        )
    assert metrics.explained_variance_score([0.1] * 3, [1, 2, 3]) == 0
    assert metrics.auc(*metrics.roc_curve([0, 1], [2**60, 2**60 + 1])[:2]) == 1
    assert metrics.auc(np.uint8([2, 0]), np.uint8([200, 200])) == 400
    assert metrics.cohen_kappa_score(np.arange(100_000), np.arange(100_000), weights="quadratic") == 1


def test_a_curve_takes_columns_as_users_hold_them():
    expected = metrics.roc_curve(TRUE > 1, TIED[:, 0])
    for hold in (list, pd.Series, pd.DataFrame, pl.Series, lambda values: pd.Series(values, dtype=object)):
        np.testing.assert_equal(metrics.roc_curve(hold(WORDS), hold(TIED[:, 0]), pos_label="yes"), expected)


def test_a_positive_label_that_does_not_occur_is_named():
    with pytest.warns(UndefinedMetricWarning) as caught:
        metrics.roc_curve(WORDS, TIED[:, 0], pos_label=1)
    assert "pos_label=1 is not among the labels" in str(caught[0].message)


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("roc_curve", (WORDS, TIED[:, 0]), {}, "pos_label is not specified"),
        ("roc_curve", (TRUE > 1, TIED[:, :2]), {}, r"Pass y_score\[:, 1\]"),
        ("precision_recall_curve", ([0, 1], [0, np.nan]), {}, "NaN"),
        ("auc", ([0, 2, 1], [0, 0, 0]), {}, "neither increasing nor decreasing"),
        ("mean_squared_log_error", ([0, 1], [-1, 1]), {}, "y_pred holds -1"),
        ("mean_gamma_deviance", ([0, 1], [1, 1]), {}, "strictly positive y"),
        ("max_error", (AMOUNTS, GUESSES), {}, "Multioutput"),
        ("median_absolute_error", ([0, 1], [1, 1]), {"sample_weight": [-1, 2]}, "Negative"),
        ("class_likelihood_ratios", ([1, 1], [1, 1]), {}, "two classes"),
        ("mutual_info_score", (None, None), {"contingency": [[1, -1]]}, "counts"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(*arguments, **options)
