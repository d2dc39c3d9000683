import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from fastml import metrics
from fastml.exceptions import UndefinedMetricWarning
from tests.twins import assert_twins

RNG = np.random.default_rng(0)
TARGETS = {
    "binary": RNG.integers(0, 2, (2, 60)),
    "text": np.array([RNG.choice(["猫", "a long class name", "b"], 60), RNG.choice(["猫", "b", "new"], 60)]),
    "multilabel": RNG.integers(0, 2, (2, 60, 3)),
}
WEIGHTS = [None, RNG.random(60)]


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("weights", WEIGHTS, ids=["plain", "weighted"])
@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
@pytest.mark.parametrize("some_labels", [False, True])
def test_precision_recall_and_the_report_match_scikit_learn(kind, weights, zero_division, some_labels):
    labels = (["b", "absent", "猫"] if kind == "text" else [1]) if some_labels else None
    options = {"sample_weight": weights, "zero_division": zero_division, "labels": labels}
    averages = [None, "micro", "macro", "weighted", *{"binary": ["binary"], "multilabel": ["samples"]}.get(kind, [])]

    def call(library):
        y = TARGETS[kind]
        functions = library.precision_score, library.recall_score, library.f1_score
        return (
            [score(*y, average=average, **options) for score in functions for average in averages],
            library.fbeta_score(*y, beta=2, average="macro", **options),
            library.precision_recall_fscore_support(*y, **options)[3] * 1.0,
            library.classification_report(*y, output_dict=True, **options),
            library.classification_report(*y, digits=3, **options) if weights is None else None,
        )

    assert_twins(call)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weights", [None, [2, 1, 3]])
@pytest.mark.parametrize("y_pred", [[0, 1, 0], [1, 0, 0]])
def test_the_reports_text_when_weighted_or_all_wrong(weights, y_pred):
    assert_twins(
        lambda library: library.classification_report([0, 1, 1], y_pred, sample_weight=weights, target_names=["n", "y"])
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("weights", [*WEIGHTS, np.arange(60)], ids=["plain", "weighted", "integer"])
@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
@pytest.mark.parametrize("labels", [None, ["猫", "absent", "b"]])
def test_confusion_matrix_and_balanced_accuracy_match_scikit_learn(weights, normalize, labels):
    y = TARGETS["text"]
    assert_twins(
        lambda library: library.confusion_matrix(*y, labels=labels, sample_weight=weights, normalize=normalize)
    )
    assert_twins(lambda library: library.balanced_accuracy_score(*y, sample_weight=weights, adjusted=bool(labels)))


@pytest.mark.parametrize("weights", WEIGHTS, ids=["plain", "weighted"])
def test_probability_scores_match_scikit_learn(rng, weights):
    proba = rng.multinomial(6, [0.3, 0.3, 0.4], 60) / 6  # with ties, zeros and ones
    two, three, several = (
        TARGETS["binary"][0],
        TARGETS["text"][0],
        np.eye(3, dtype=int)[TARGETS["multilabel"][0, :, :2].sum(axis=1)],
    )

    def call(library):
        area, options = library.roc_auc_score, {"sample_weight": weights}
        return (
            [library.log_loss(y, p, **options) for y, p in [(two, proba[:, 0]), (three, proba), (several, proba)]],
            library.log_loss(two, proba, labels=[0, 1, 2], normalize=False, **options),
            [area(two, proba[:, 0], max_fpr=limit, **options) for limit in (None, 0.3)],
            [
                area(three, proba, multi_class="ovr", average=how, **options)
                for how in ("macro", "weighted", "micro", None)
            ],
            [area(three, proba, multi_class="ovo", average=how) for how in ("macro", "weighted")],
            [area(several, proba, average=how, **options) for how in ("macro", "weighted", "micro", "samples", None)],
        )

    assert_twins(call)


@pytest.mark.parametrize("name", metrics.get_scorer_names())
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_every_named_scorer_matches_scikit_learn(rng, name):
    from fastml.neighbors import KNeighborsClassifier

    X, y = rng.normal(size=(60, 3)), TARGETS["multilabel" if "samples" in name else "binary"][0]
    y = y + 1 if "deviance" in name else y
    model, takes_weights = KNeighborsClassifier().fit(X, y), metrics.get_scorer(name)._accept_sample_weight()
    weights = {"sample_weight": WEIGHTS[1]} if takes_weights and "ovo" not in name else {}
    assert_twins(lambda library: library.get_scorer(name)(model, X, y, **weights))


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_a_scorer_gives_the_positive_class_its_scores(rng, model, pos_label):
    X, y = rng.normal(size=(60, 3)), np.array(["no", "yes"])[TARGETS["binary"][0]]
    options = {
        "response_method": ["predict_proba", "decision_function"],
        "greater_is_better": False,
        "pos_label": pos_label,
    }
    assert_twins(
        lambda library: library.make_scorer(lambda y, scores, pos_label: scores[0], **options)(model.fit(X, y), X, y)
    )


def test_undefined_scores_warn():
    with pytest.warns(UndefinedMetricWarning, match="Precision is ill-defined"):
        assert metrics.precision_score([1, 0], [0, 0]) == 0
    with pytest.warns(UndefinedMetricWarning, match="Only one class"):
        assert np.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.f1_score([0, 1, 2], [0, 1, 2]), "multiclass but average='binary'"),
        (lambda: metrics.f1_score(["a", "b"], ["a", "b"]), r"pos_label=1 .*\['a' 'b'\]"),
        (lambda: metrics.confusion_matrix([0, 1], ["0", "1"]), "y_true holds 0 and y_pred holds '0'"),
        (lambda: metrics.confusion_matrix([0, 1], [0, 1], labels=["0"]), "labels holds '0'"),
        (lambda: metrics.confusion_matrix(range(10**6), range(10**6)), "1,000,000 classes"),
        (lambda: metrics.classification_report([0, 1], [0]), "y_true has 2, y_pred has 1"),
        (lambda: metrics.log_loss([0, 1], [0.5, 2]), "greater than 1"),
        (lambda: metrics.log_loss([0, 0], [0.5, 0.5]), "only one label"),
        (lambda: metrics.roc_auc_score([0, 1], [[1, 0], [0, 1]]), r"y_score\[:, 1\]"),
        (lambda: metrics.roc_auc_score([0, 1, 2], np.eye(3)), "multi_class"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_boolean_y_true_gives_the_report_boolean_class_names():
    assert_twins(lambda library: library.classification_report([True, False, True], [1, 0, 0]))


def test_a_report_takes_its_names_from_a_dict():
    names = {"cat": 0, "dog": 1}
    assert_twins(lambda library: library.classification_report([0, 1, 1], [0, 1, 0], target_names=names))


@pytest.mark.parametrize("weights", WEIGHTS, ids=["plain", "weighted"])
def test_sparse_indicators_score_as_dense_ones(weights):
    true, predicted = TARGETS["multilabel"]
    with_stored_zeros = sparse.coo_matrix((true.ravel(), np.indices(true.shape).reshape(2, -1)))
    pair = with_stored_zeros, sparse.csc_array(predicted.astype(bool))
    calls = [(metrics.accuracy_score, {})] + [
        (metrics.f1_score, {"average": average, "labels": labels, "zero_division": 0})
        for average in (None, "micro", "weighted", "samples")
        for labels in (None, [2, 0])
    ]
    for score, options in calls:
        expected = score(true, predicted, sample_weight=weights, **options)
        assert_allclose(score(*pair, sample_weight=weights, **options), expected, rtol=1e-14)
    for factor, message in [(2, "multiclass-multioutput"), (0.5, "continuous"), (np.nan, "NaN")]:
        with pytest.raises(ValueError, match=message):
            metrics.f1_score(with_stored_zeros * factor, pair[1], average="micro")


def test_sparse_indicators_are_never_made_dense():
    true = sparse.eye_array(300_000, format="csr")  # 720 GB if dense
    predicted = true.copy()
    predicted.data[::4] = 0
    assert metrics.accuracy_score(true, predicted) == metrics.recall_score(true, predicted, average="micro") == 0.75
