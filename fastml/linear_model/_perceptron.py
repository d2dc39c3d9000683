"""Rosenblatt's perceptron."""

from typing import Any, Self

import numpy as np

from .._core.validation.arrays import as_array, check_finite, to_floats
from ._sgd_classifier import _OneVersusRest


class Perceptron(_OneVersusRest):
    """Rosenblatt's perceptron: a linear classifier that updates its weights only on the rows that it gets wrong.

    It is `SGDClassifier` with the perceptron loss, a constant learning rate and, by default, no penalty. Choose it for
    teaching, or as a quick baseline. If a hyperplane separates the classes, enough epochs will find one. If not, it
    never settles. More than two classes get a model each, against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"} or None, default=None
        The penalty on the coefficients. "l2" shrinks them, "l1" pulls some to 0, and "elasticnet" mixes the two. L1
        gives exact zeros only with `optimizer="sgd"`.
    alpha : float, default=0.0001
        The strength of the penalty, which is added to the mean loss.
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
    eta0 : float, default=1.0
        The learning rate, which is constant.
    n_jobs : int, default=None
        The number of threads, which share out the classes or the rows of a full batch. None means all cores. The result
        does not depend on it.
    random_state : int or RandomState, default=0
        The seed of the shuffle and of the choice of validation rows. An int makes the fit repeatable.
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
    SGDClassifier : The same descent, with a choice of losses and learning rates.
    LogisticRegression : A linear classifier that gives probabilities.

    Notes
    -----
    An epoch of plain steps takes time proportional to the stored values of X times the number of models. The other
    optimizers update every coefficient in each step, so give them batches on sparse data.

    `optimizer`, its constants, `batch_size` and `record_path` are additions to scikit-learn's parameters. With their
    defaults, a seed gives scikit-learn's steps, except that all classes share the first one's order of rows.
    `from_weights` is also an addition.

    A memory-mapped file is never copied whole, but shuffling one that does not fit in memory is slow. On Dask, a full
    batch is summed in parallel. Smaller batches visit the chunks in turn and shuffle only within each, so do not sort
    the rows by y.

    References
    ----------
    .. [1] F. Rosenblatt, "The perceptron: a probabilistic model for information storage and organization in the brain",
       Psychological Review 65(6), 1958.

    Examples
    --------
    It learns the logical OR of two inputs.

    >>> inputs = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(shuffle=False).fit(inputs, [0, 1, 1, 1]).predict(inputs)
    array([0, 1, 1, 1])
    """

    loss = "perceptron"
    learning_rate = "constant"
    power_t = 0.5
    epsilon = 0.1
    average = False

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        optimizer: str = "sgd",
        batch_size: int | None = 1,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        rho: float = 0.99,
        optimizer_epsilon: float = 1e-8,
        record_path: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.optimizer = optimizer
        self.batch_size = batch_size
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.rho = rho
        self.optimizer_epsilon = optimizer_epsilon
        self.record_path = record_path

    @classmethod
    def from_weights(cls, w: Any, b: float) -> Self:
        """Return a fitted perceptron with the given weights and bias.

        It predicts 1 where `x @ w + b` is above 0, and otherwise 0. `partial_fit` can train it further.

        Parameters
        ----------
        w : array-like of shape (n_features,)
            The weight of each feature.
        b : float
            The bias, or intercept.

        Returns
        -------
        Perceptron
            A model with the default parameters and the classes 0 and 1.

        Examples
        --------
        These weights make a logical AND.

        >>> Perceptron.from_weights([1, 1], -1.5).predict([[0, 1], [1, 1]])
        array([0, 1])
        """
        weights, bias = (to_floats(as_array(v, name), name).astype(np.float64) for name, v in (("w", w), ("b", b)))
        if weights.ndim != 1 or weights.size == 0 or bias.size != 1:
            raise ValueError(
                f"w must hold a number for each feature, and b be one number. Got shapes {weights.shape} and "
                f"{bias.shape}."
            )
        model = cls()
        model.coef_, model.intercept_ = weights[None], bias.reshape(1)
        check_finite(weights, "w")
        check_finite(model.intercept_, "b")
        model.classes_, model.n_features_in_ = np.array([0, 1]), len(weights)
        return model
