"""Classification by gradient descent, with a model for each class against the rest."""

import functools
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.data.readers import LabelEncoding
from .._core.data.row_by_row import row_by_row_streaming
from .._core.data.sampling import Splits, stratified_splits
from .._core.validation.constraints import N_JOBS, NONE, instance_of, one_of, random_state_from
from .._core.validation.fitting import fitting
from .._core.validation.targets import encode_batch, encode_labels
from .._kernels.linear.scores import Link
from ._backend import Backend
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
        """Run epochs of gradient descent until every class's model stops improving, or for `max_iter` of them.

        The descent starts from `coef_init` and `intercept_init` where they are given. Otherwise it starts from zeros
        or, with `warm_start`, from the last fit.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,)
            The class labels, as whole numbers or text. There must be at least two classes.
        coef_init : array-like of shape (n_classes, n_features), default=None
            The coefficients to start from. Two classes take a single row.
        intercept_init : array-like of shape (n_classes,), default=None
            The intercepts to start from. Two classes take a single one.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. It is multiplied by
            `class_weight`.

        Returns
        -------
        self
            The fitted estimator.
        """
        backend = self._prepare(X, y, sample_weight, is_partial=False)
        self._train(backend, *self._read(backend, encode_labels), False, coef_init, intercept_init)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Run one epoch over a batch of rows, continuing from the current model.

        The learning rate's schedule, the optimizer's moments and any average carry on from the last call, even after
        pickling. Convergence is not checked.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The next batch of rows, with the same columns as earlier ones. It may also be a memory-mapped file, or a
            Dask array or frame.
        y : array-like of shape (n_samples,)
            The class labels. A batch need not hold every class.
        classes : array-like of shape (n_classes,), default=None
            Every label that any batch will hold. The first call needs it, and later calls may leave it out.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. It is multiplied by
            `class_weight`.

        Returns
        -------
        self
            The updated estimator.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit. In order to use 'balanced' weights, use "
                "compute_class_weight('balanced', classes=classes, y=y). In place of y you can use a large enough "
                "sample of the full training set target to properly estimate the class frequency distributions. Pass "
                "the resulting weights as the class_weight parameter. That function is scikit-learn's, and gives each "
                "class len(y) / (n_classes * its count), which one batch does not show."
            )
        backend = self._prepare(X, y, sample_weight, is_partial=True)
        encode = functools.partial(encode_batch, given=classes, known=vars(self).get("classes_"))
        self._train(backend, *self._read(backend, encode), is_partial=True)
        return self

    def _read(self, backend: Backend, encode: LabelEncoding) -> tuple[TrainingData, Loss]:
        """Learn the classes, and return the data and the loss."""
        learn = functools.partial(self._learn_classes, encode=encode)
        # With early stopping, it is `ValidationSet` that refuses weights that are all 0.
        data = backend.read_classification(learn, allow_zero_weights=self.early_stopping)
        class_weights = resolve_class_weights(self.class_weight, self.classes_, data, weighted=False)
        return data, self._make_loss(data, _one_vs_rest(class_weights))

    def _read_like_fitted(self, backend: Backend) -> tuple[TrainingData, Loss]:
        return self._read(backend, functools.partial(encode_batch, given=None, known=self.classes_))

    def _splits(self, y: np.ndarray, n_train: int, n_test: int, random: "np.random.RandomState") -> Splits:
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
    """A linear classifier fitted by stochastic gradient descent.

    The loss makes it a linear support vector machine, a logistic regression or a perceptron. More than two classes get
    a model each, against the rest. Choose it for data that arrives in batches, or for very many rows or sparse columns.
    It is sensitive to the scale of the features, so standardise them first.

    Parameters
    ----------
    loss : str, default="hinge"
        The loss of a row:

        - "hinge" gives a linear support vector machine.
        - "log_loss" gives logistic regression, and enables `predict_proba`.
        - "squared_hinge" is the square of the hinge loss.
        - "modified_huber" is the squared hinge, but linear for bad mistakes. It also enables `predict_proba`.
        - "perceptron" counts only the rows that are on the wrong side of the boundary, or on it.
        - "squared_error", "huber", "epsilon_insensitive" and "squared_epsilon_insensitive" are regression losses, with
          the targets -1 and 1.
    penalty : {"l2", "l1", "elasticnet"} or None, default="l2"
        The penalty on the coefficients. "l2" shrinks them, "l1" pulls some to 0, and "elasticnet" mixes the two. L1
        gives exact zeros only with `optimizer="sgd"`.
    alpha : float, default=0.0001
        The strength of the penalty, which is added to the mean loss. It also sets the "optimal" learning rate.
    l1_ratio : float or None, default=0.15
        The share of "elasticnet" that is L1, from 0 to 1. The other penalties ignore it.
    fit_intercept : bool, default=True
        Whether to learn a constant term. It is never penalised.
    max_iter : int, default=1000
        The most epochs, or passes over the rows, that `fit` runs. `partial_fit` always runs one.
    tol : float or None, default=0.001
        An epoch makes no progress unless it improves on the best objective so far by this much. With `early_stopping`,
        it applies to the validation score instead. None runs all `max_iter` epochs.
    shuffle : bool, default=True
        Whether to visit the rows in a new random order in each epoch.
    verbose : int, default=0
        Any positive value prints the loss and the objective after each epoch.
    epsilon : float, default=0.1
        The size of error at which "huber" becomes linear, and up to which the two epsilon-insensitive losses are 0. The
        other losses ignore it.
    n_jobs : int, default=None
        The number of threads, which share out the classes or the rows of a full batch. None means all cores. The result
        does not depend on it.
    random_state : int or RandomState, default=None
        The seed of the shuffle and of the choice of validation rows. An int makes the fit repeatable.
    learning_rate : {"constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"}, default="optimal"
        The rate of step number t:

        - "constant" is `eta0`.
        - "optimal" is `1 / (alpha * (t + t0))`, which starts at `alpha ** -0.25`. That suits only plain steps, so
          choose "constant" with another `optimizer`.
        - "invscaling" is `eta0 / t ** power_t`.
        - "adaptive" starts at `eta0`. Whenever the fit would stop, it is divided by 5 instead, down to 1e-6.
        - "pa1" and "pa2" are the passive-aggressive rules, with aggressiveness `eta0`. They need `loss="hinge"`,
          `optimizer="sgd"` and `batch_size=1`.
    eta0 : float, default=0.01
        The initial learning rate. The "optimal" schedule ignores it.
    power_t : float, default=0.5
        The exponent of the "invscaling" schedule.
    early_stopping : bool, default=False
        Whether to hold out some rows, and judge progress by accuracy on them. It cannot be used with `partial_fit` or
        Dask input.
    validation_fraction : float, default=0.1
        The share of the rows that `early_stopping` holds out, stratified by class.
    n_iter_no_change : int, default=5
        The number of epochs in a row without progress after which the fit stops. With momentum or Adam it is lengthened
        if an overshoot could last more than an epoch.
    class_weight : dict or "balanced", default=None
        A factor on the weight of each class's rows. A dict maps labels to factors, and a class that it leaves out gets
        1. "balanced" makes each inversely proportional to its number of rows, and cannot be used with `partial_fit`.
        With more than two classes, a factor applies only in its own class's model.
    warm_start : bool, default=False
        Whether `fit` starts from the current coefficients instead of zeros. The step count and the optimizer's state
        still start afresh.
    average : bool or int, default=False
        Whether the fitted model is the average of the parameters after every step, which reduces noise. An int starts
        the average at that step.
    optimizer : {"sgd", "momentum", "adam", "adamw", "rmsprop"}, default="sgd"
        How a gradient becomes a step, by PyTorch's rules. "sgd" follows it directly, and "momentum" follows a decaying
        sum of gradients. "rmsprop" divides each entry by its recent size, and "adam" does both. "adamw" is Adam with
        the L2 penalty applied as weight decay, apart from the gradient.
    batch_size : int or None, default=1
        The number of rows in each step, whose gradient is their weighted mean. None takes all the rows, on several
        threads.
    momentum : float, default=0.9
        The decay of the sum of gradients, for `optimizer="momentum"`.
    beta_1 : float, default=0.9
        The decay of the mean gradient, for "adam" and "adamw".
    beta_2 : float, default=0.999
        The decay of the mean squared gradient, for "adam" and "adamw".
    rho : float, default=0.99
        The decay of the mean squared gradient, for "rmsprop".
    optimizer_epsilon : float, default=1e-8
        What "adam", "adamw" and "rmsprop" add to the root mean squared gradient before dividing by it.
    record_path : bool, default=False
        Whether to keep the parameters after every epoch, in `coef_path_` and `intercept_path_`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients of each class's model. Two classes have one model, which scores `classes_[1]`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant term of each model.
    n_iter_ : int
        The number of epochs in the last call, for the class that took the most.
    t_ : float
        The number of the next step, counting from 1. `partial_fit` continues from it.
    loss_curve_ : list of float
        The mean loss plus the penalty during each epoch, summed over the models. `partial_fit` appends to it.
    coef_path_ : ndarray of shape (n_epochs + 1, n_models, n_features)
        The coefficients at the start and after each epoch. It is set only with `record_path`.
    intercept_path_ : ndarray of shape (n_epochs + 1, n_models)
        The intercept at the same points. It is set only with `record_path`.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    LogisticRegression : A multinomial model solved to a tolerance, with no learning rate to tune.
    Perceptron : The special case of the perceptron loss at a constant rate.
    SGDRegressor : The same descent for regression.

    Notes
    -----
    An epoch of plain steps takes time proportional to the stored values of X times the number of models. The other
    optimizers update every coefficient in each step, so give them batches on sparse data.

    `optimizer`, its constants, `batch_size` and `record_path` are additions to scikit-learn's parameters. With their
    defaults, a seed gives scikit-learn's steps, except that all classes share the first one's order of rows. With
    "squared_hinge" or a regression loss, a fit that diverges gives a `ConvergenceWarning`.

    A memory-mapped file is never copied whole, but shuffling one that does not fit in memory is slow. On Dask, a full
    batch is summed in parallel. Smaller batches visit the chunks in turn and shuffle only within each, so do not sort
    the rows by y.

    References
    ----------
    .. [1] L. Bottou, "Large-Scale Machine Learning with Stochastic Gradient Descent", COMPSTAT 2010.
    .. [2] Y. Tsuruoka, J. Tsujii and S. Ananiadou, "Stochastic Gradient Descent Training for L1-regularized Log-linear
       Models with Cumulative Penalty", ACL-IJCNLP 2009.
    .. [3] D. P. Kingma and J. Ba, "Adam: A Method for Stochastic Optimization", ICLR 2015.

    Examples
    --------
    >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
    >>> SGDClassifier(random_state=0).fit(X, y).predict([[3]]).tolist()
    ['yes']

    To learn from a stream, name all the classes with the first batch.

    >>> model = SGDClassifier(random_state=0).partial_fit(X[:2], y[:2], classes=["no", "yes"])
    >>> model.partial_fit(X[2:], y[2:]).predict([[-3], [3]]).tolist()
    ['no', 'yes']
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
        """Return the probability of each class for each row.

        It exists only for two losses. "log_loss" takes the logistic function of each score, and "modified_huber" takes
        `(clip(score, -1, 1) + 1) / 2`. With more than two classes, these are then divided by their sum.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`. Each row sums to 1.
        """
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
        """Return the natural logarithm of each class's probability for each row.

        It exists only for the losses "log_loss" and "modified_huber".

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms, in the order of `classes_`. With "modified_huber" a probability can be 0, which gives -inf.
        """
        if self.loss != "log_loss":
            with np.errstate(divide="ignore"):
                return np.log(self.predict_proba(X))
        if len(getattr(self, "classes_", ())) == 2:
            return self._scores(X, Link.LOG_SOFTMAX)
        from scipy.special import log_expit, log_softmax

        return log_softmax(log_expit(self._scores(X)), axis=1)
