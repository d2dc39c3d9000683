"""Jaccard, Matthews, average precision and the scores of pairs, against scikit-learn."""

import numpy as np
import pytest
import sklearn.metrics

from fastml import metrics

random = np.random.default_rng(0)
TRUE, PREDICTED = random.integers(0, 4, (2, 80))
FLAGS, PREDICTED_FLAGS = random.integers(0, 2, (2, 80, 4))
FLAGS[:, 0] |= ~FLAGS.any(axis=1)
SCORES, WEIGHTS = random.random((80, 4)).round(1), random.random(80)
AVERAGES = ["micro", "macro", "weighted", None]
CASES = [
    *[("jaccard_score", TRUE, PREDICTED, {"average": average}) for average in AVERAGES],
    *[("jaccard_score", FLAGS, PREDICTED_FLAGS, {"average": average}) for average in [*AVERAGES, "samples"]],
    *[("average_precision_score", true, SCORES, {"average": mean}) for mean in AVERAGES for true in (TRUE, FLAGS)],
    ("average_precision_score", FLAGS, SCORES, {"average": "samples"}),
    ("average_precision_score", np.where(TRUE > 1, "yes", "no"), SCORES[:, 0], {"pos_label": "no"}),
    ("matthews_corrcoef", TRUE, PREDICTED, {}),
    ("matthews_corrcoef", TRUE > 1, TRUE < 3, {}),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(("name", "true", "given", "options"), CASES)
def test_classification_scores_match_scikit_learn(name, true, given, options, weights):
    ours, theirs = (
        getattr(library, name)(true, given, sample_weight=weights, **options) for library in (metrics, sklearn.metrics)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


@pytest.mark.parametrize("name", ["rand_score", "fowlkes_mallows_score"])
@pytest.mark.parametrize("labels", [(TRUE, PREDICTED), ([0], [1]), ([0, 1, 2], [0, 1, 2])])
def test_pair_counting_scores_match_scikit_learn(name, labels):
    assert getattr(metrics, name)(*labels) == pytest.approx(getattr(sklearn.metrics, name)(*labels), rel=1e-12)


@pytest.mark.parametrize("weights", [[1e300, 1e300], [1e-300, 1e-300], [1, 1e-20]])
def test_matthews_correlation_holds_at_extreme_weights(weights):
    assert metrics.matthews_corrcoef([0, 1], [0, 1], sample_weight=weights) == 1
    assert metrics.matthews_corrcoef([0, 1], [1, 0], sample_weight=weights) == -1
