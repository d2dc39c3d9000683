"""Classification by gradient descent, with a model for each class against the rest."""

import functools
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.data.row_by_row import row_by_row_streaming
from .._core.data.sampling import Splits, stratified_splits
from .._core.validation.constraints import N_JOBS, NONE, instance_of, one_of, random_state_from
from .._core.validation.fitting import fitting
from .._core.validation.targets import encode_batch, encode_labels
from .._kernels.linear.scores import Link
from ._backend import Backend, LabelEncoder
from ._base import _LinearClassifier
from ._data import Chunk, TrainingData, resolve_class_weights
from ._loss import Loss
from ._sgd import _SGD, MAX_SEED, REGRESSION_LOSSES, RandomChoices


def _one_vs_rest(class_weights: np.ndarray) -> np.ndarray:
    """Return `Loss.one_vs_rest`. Two classes need only one model, whose positive class is the second."""
    n = len(class_weights)
    return np.array([[1, *class_weights]]) if n == 2 else np.column_stack([np.arange(n), np.ones(n), class_weights])


class _OneVersusRest(_LinearClassifier, _SGD):
    """Trains a binary model for each class against the rest, all in the same passes over the rows."""

    _constraints = {
        **_SGD._constraints,
        "loss": [one_of("hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", *REGRESSION_LOSSES)],
        "class_weight": [instance_of(dict), one_of("balanced"), NONE],
        "n_jobs": N_JOBS,
    }
    _passive_aggressive_loss = "hinge"

    class_weight: Any

    @fitting
    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None, sample_weight: Any = None) -> Self:
        """Descend from zeros, from the given start or, with `warm_start`, from the last fit."""
        backend = self._prepare(X, y, sample_weight, is_partial=False)
        self._train(backend, *self._read(backend, encode_labels), False, coef_init, intercept_init)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows. The first call needs all the `classes` that there will be."""
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, since one batch does not show the classes' "
                "shares. Pass a dict of weights."
            )
        backend = self._prepare(X, y, sample_weight, is_partial=True)
        encode = functools.partial(encode_batch, given=classes, known=vars(self).get("classes_"))
        self._train(backend, *self._read(backend, encode), is_partial=True)
        return self

    def _read(self, backend: Backend, encode: LabelEncoder) -> tuple[TrainingData, Loss]:
        """Learn the classes, and return the data and the loss."""
        learn = functools.partial(self._learn_classes, encode=encode)
        # With early stopping, it is `ValidationSet` that refuses weights that are all 0.
        data = backend.read_classification(learn, allow_zero_weights=self.early_stopping)
        class_weights = resolve_class_weights(self.class_weight, self.classes_, data, weighted=False)
        return data, self._make_loss(data, _one_vs_rest(class_weights))

    def _read_like_fitted(self, backend: Backend) -> tuple[TrainingData, Loss]:
        return self._read(backend, functools.partial(encode_batch, given=None, known=self.classes_))

    def _splits(self, y: np.ndarray, n_train: int, n_test: int, random: np.random.RandomState) -> Splits:
        return stratified_splits(self.classes_[y.astype(np.int64)], n_train, n_test, random)

    def _random_choices(self, rows: Chunk) -> RandomChoices:
        random = random_state_from(self.random_state)
        if len(self.classes_) > 2:  # scikit-learn seeds each class, and here they all take the first one's order
            validation_rows = self._validation_rows(rows)
            random = np.random.RandomState(random.randint(MAX_SEED, size=len(self.classes_))[0])
        random.randint(1, MAX_SEED)  # unused, but scikit-learn draws it before the shuffle's seed
        if len(self.classes_) == 2:
            validation_rows = self._validation_rows(rows)
        return RandomChoices(random.randint(MAX_SEED), validation_rows)


def _has_probabilities(model: _OneVersusRest) -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"Probabilities need loss='log_loss' or 'modified_huber', but it is {model.loss!r}.")
    return True


class SGDClassifier(_OneVersusRest):
    """A linear classifier that takes a step down the loss for each row, or each batch. Scale the features first.

    The parameters that are not described here are those of `SGDRegressor`.

    Parameters
    ----------
    loss : str, default="hinge"
        "hinge" makes a support vector machine and "log_loss" a logistic regression. The others are "modified_huber",
        "squared_hinge", "perceptron" and the losses of `SGDRegressor`.
    learning_rate : str, default="optimal"
        It starts near 10, which suits only plain steps. For another `optimizer`, choose "constant" and an `eta0`.
    power_t : float, default=0.5
    class_weight : dict or "balanced", default=None
    n_jobs : int, default=None
        Threads, among which the classes or a full batch's rows are shared. None means all cores.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    loss_curve_ : list of float
        Summed over the classes' models.
    classes_, coef_path_, intercept_path_, n_iter_, t_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> SGDClassifier(random_state=0).fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]).predict([[3]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: int = False,
        optimizer: str = "sgd",
        batch_size: int | None = 1,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        rho: float = 0.99,
        optimizer_epsilon: float = 1e-8,
        record_path: bool = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average
        self.optimizer = optimizer
        self.batch_size = batch_size
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.rho = rho
        self.optimizer_epsilon = optimizer_epsilon
        self.record_path = record_path

    @available_if(_has_probabilities)
    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """For "log_loss" and "modified_huber": each class's chance against the rest, scaled to sum to 1."""
        if self.loss == "log_loss":
            return np.exp(self.predict_log_proba(X))
        probabilities = (self._scores(X).clip(-1, 1) + 1) / 2
        if probabilities.shape[1] == 1:
            return np.hstack([1 - probabilities, probabilities])
        probabilities[~probabilities.any(axis=1)] = 1
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    @available_if(_has_probabilities)
    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        if self.loss != "log_loss":
            with np.errstate(divide="ignore"):
                return np.log(self.predict_proba(X))
        if len(getattr(self, "classes_", ())) == 2:
            return self._scores(X, Link.LOG_SOFTMAX)
        from scipy.special import log_expit, log_softmax

        return log_softmax(log_expit(self._scores(X)), axis=1)
