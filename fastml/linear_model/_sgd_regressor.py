"""Regression by gradient descent."""

from typing import Any, Self

import numpy as np

from .._core.data.row_by_row import row_by_row_streaming
from .._core.data.sampling import Splits, shuffled_splits
from .._core.validation.constraints import one_of, random_state_from
from .._core.validation.fitting import fitting
from ..base import RegressorMixin
from ._backend import Backend
from ._data import Chunk, TrainingData
from ._loss import Loss
from ._sgd import _SGD, MAX_SEED, REGRESSION_LOSSES, RandomChoices


class SGDRegressor(RegressorMixin, _SGD):
    """A linear regression model fitted by stochastic gradient descent.

    Choose it for data that arrives in batches, for very many sparse columns, or for a loss that resists outliers. It
    takes a step for each row or batch, and is sensitive to the scale of the features, so standardise them first.

    Parameters
    ----------
    loss : str, default="squared_error"
        The loss of a row, as a function of its error:

        - "squared_error" is half its square, as in least squares.
        - "huber" is the same up to `epsilon` and linear beyond, so outliers count less.
        - "epsilon_insensitive" is 0 up to `epsilon` and linear beyond, as in support vector regression.
        - "squared_epsilon_insensitive" is the square of that.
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
    random_state : int or RandomState, default=None
        The seed of the shuffle and of the choice of validation rows. An int makes the fit repeatable.
    learning_rate : {"constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"}, default="invscaling"
        The rate of step number t:

        - "constant" is `eta0`.
        - "optimal" is `1 / (alpha * (t + t0))`, which starts at `alpha ** -0.25`. That suits only plain steps, so
          choose "constant" with another `optimizer`.
        - "invscaling" is `eta0 / t ** power_t`.
        - "adaptive" starts at `eta0`. Whenever the fit would stop, it is divided by 5 instead, down to 1e-6.
        - "pa1" and "pa2" are the passive-aggressive rules, with aggressiveness `eta0`. They need
          `loss="epsilon_insensitive"`, `optimizer="sgd"` and `batch_size=1`.
    eta0 : float, default=0.01
        The initial learning rate. The "optimal" schedule ignores it.
    power_t : float, default=0.25
        The exponent of the "invscaling" schedule.
    early_stopping : bool, default=False
        Whether to hold out some rows, and judge progress by R² on them. It cannot be used with `partial_fit` or Dask
        input.
    validation_fraction : float, default=0.1
        The share of the rows that `early_stopping` holds out.
    n_iter_no_change : int, default=5
        The number of epochs in a row without progress after which the fit stops. With momentum or Adam it is lengthened
        if an overshoot could last more than an epoch.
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
    coef_ : ndarray of shape (n_features,)
        The coefficients. They are float32 if X was, and otherwise float64.
    intercept_ : ndarray of shape (1,)
        The constant term.
    n_iter_ : int
        The number of epochs in the last call.
    t_ : float
        The number of the next step, counting from 1. `partial_fit` continues from it.
    loss_curve_ : list of float
        The mean loss plus the penalty during each epoch. `partial_fit` appends to it.
    coef_path_ : ndarray of shape (n_epochs + 1, n_features)
        The coefficients at the start and after each epoch. It is set only with `record_path`.
    intercept_path_ : ndarray of shape (n_epochs + 1, 1)
        The intercept at the same points. It is set only with `record_path`.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    LinearRegression : Exact least squares, with no learning rate to tune.
    Ridge : Exact least squares with an L2 penalty.
    SGDClassifier : The same descent for classification.

    Notes
    -----
    An epoch of plain steps takes time proportional to the stored values of X. The other optimizers update every
    coefficient in each step, so give them batches on sparse data.

    `optimizer`, its constants, `batch_size` and `record_path` are additions to scikit-learn's parameters. With their
    defaults, a seed gives scikit-learn's steps. A fit whose loss ends 100 times above that of not learning at all gives
    a `ConvergenceWarning`.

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
    >>> model = SGDRegressor(optimizer="adam", batch_size=None, learning_rate="constant", eta0=0.1, tol=None)
    >>> model.fit([[-1], [0], [1]], [1, 3, 5]).predict([[2]]).round(1)
    array([7.])
    """

    _constraints = {**_SGD._constraints, "loss": [one_of(*REGRESSION_LOSSES)]}
    _passive_aggressive_loss = "epsilon_insensitive"
    _is_flat = True

    def __init__(
        self,
        loss: str = "squared_error",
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
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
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
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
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

    @fitting
    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None, sample_weight: Any = None) -> Self:
        """Run epochs of gradient descent until the fit stops improving, or for `max_iter` of them.

        The descent starts from `coef_init` and `intercept_init` where they are given. Otherwise it starts from zeros
        or, with `warm_start`, from the last fit.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,)
            The targets.
        coef_init : array-like of shape (n_features,), default=None
            The coefficients to start from.
        intercept_init : float or array-like of shape (1,), default=None
            The intercept to start from.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        backend = self._prepare(X, y, sample_weight, is_partial=False)
        self._train(backend, *self._read(backend), False, coef_init, intercept_init)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run one epoch over a batch of rows, continuing from the current model.

        The learning rate's schedule, the optimizer's moments and any average carry on from the last call, even after
        pickling. Convergence is not checked.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The next batch of rows, with the same columns as earlier ones. It may also be a memory-mapped file, or a
            Dask array or frame.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1.

        Returns
        -------
        self
            The updated estimator.
        """
        backend = self._prepare(X, y, sample_weight, is_partial=True)
        self._train(backend, *self._read(backend), is_partial=True)
        return self

    def _read(self, backend: Backend) -> tuple[TrainingData, Loss]:
        data = backend.read_regression()
        return data, self._make_loss(data)

    def _read_like_fitted(self, backend: Backend) -> tuple[TrainingData, Loss]:
        return self._read(backend)

    def _splits(self, y: np.ndarray, n_train: int, n_test: int, random: "np.random.RandomState") -> Splits:
        return shuffled_splits(len(y), n_train, n_test, random)

    def _random_choices(self, rows: Chunk) -> RandomChoices:
        validation_rows, random = self._validation_rows(rows), random_state_from(self.random_state)
        seed = random.randint(MAX_SEED)
        random.randint(1, MAX_SEED)  # unused, but it leaves a shared RandomState where scikit-learn does
        return RandomChoices(seed, validation_rows)

    @row_by_row_streaming
    def predict(self, X: Any) -> Any:
        """Return the predicted targets, `X @ coef_ + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._scores(X)[:, 0]
