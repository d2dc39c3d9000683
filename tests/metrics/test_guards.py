"""Input that would otherwise give a wrong score in silence, and scorers that give several."""

import pickle

import numpy as np
import pytest

from fastml import metrics
from fastml.neighbors import KNeighborsClassifier

X, y = [[0], [1], [5], [6]], [0, 0, 1, 1]


def test_log_loss_warns_of_labels_out_of_order():
    with pytest.warns(UserWarning, match=r"ordered labels=\['a', 'b'\]"):
        assert metrics.log_loss(["a"], [[0.25, 0.75]], labels=["b", "a"]) == pytest.approx(np.log(4))


def test_integer_weights_cannot_overflow_a_confusion_matrix():
    assert metrics.confusion_matrix(y, y, sample_weight=[2**62] * 4)[0, 0] == 2.0**63


def test_a_confusion_matrix_of_one_class_warns():
    with pytest.warns(UserWarning, match="single label"):
        metrics.confusion_matrix([1], [1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.accuracy_score(y, [0.1, 0.2, 0.8, 0.9]), "mix of binary and continuous"),
        (lambda: metrics.accuracy_score([], []), "empty input"),
        (lambda: metrics.r2_score(y, y, sample_weight=[1]), r"\[4, 4, 1\]"),
        (lambda: metrics.adjusted_rand_score([0, 1], [0, np.inf]), "infinity"),
        (lambda: metrics.euclidean_distances(X, Y_norm_squared=[1]), "4 rows and 1 norms"),
        (lambda: metrics.get_scorer("neg_log_loss")(KNeighborsClassifier(1).fit(X, [0] * 4), X, y), "two classes"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_multi_metric_scorer_survives_pickling_and_reports_failures():
    model = KNeighborsClassifier(1).fit(X, [0, 0, 0, 1])
    scorer = pickle.loads(pickle.dumps(metrics.check_scoring(model, ["accuracy", "recall"])))
    assert scorer(model, X, y, sample_weight=[1, 1, 3, 1]) == {"accuracy": 0.5, "recall": 0.25}
    failing = {"accuracy": "accuracy", "broken": lambda model, X, y: 1 / 0}
    assert "ZeroDivisionError" in metrics.check_scoring(model, failing, raise_exc=False)(model, X, y)["broken"]
    with pytest.raises(ZeroDivisionError):
        metrics.check_scoring(model, failing)(model, X, y)


def test_a_silhouette_that_overflows_names_its_row_in_the_users_order():
    far_apart = [[0], [1], [2], [3], [7e153], [-7e153]]  # only the squared distance between the last two overflows
    with pytest.raises(ValueError, match="The distances from row 4 do not have a finite sum"):
        metrics.silhouette_samples(far_apart, [0, 0, 1, 1, 0, 0], metric="sqeuclidean")
