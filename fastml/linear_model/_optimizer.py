"""Turns an estimator's parameters into the optimizer settings that the descent kernel takes."""

from typing import ClassVar, TypedDict

from .._kernels.linear.descent import Schedule

# The numbers mirror `Method` in _kernels/linear/steps.pxd.
METHODS = {"sgd": 0, "momentum": 1, "adam": 2, "adamw": 2, "rmsprop": 3}
SCHEDULES = {
    "constant": Schedule.CONSTANT,
    "adaptive": Schedule.CONSTANT,  # it changes only between epochs
    "optimal": Schedule.OPTIMAL,
    "invscaling": Schedule.INVSCALING,
    "pa1": Schedule.PA1,
    "pa2": Schedule.PA2,
}
_SPARSE_INTERCEPT_RATE = 0.01  # scikit-learn's: every row moves the intercept, but few move any one coefficient


class UpdateRule(TypedDict):
    """How the moments of the gradient are tracked. Method 0, plain descent, has none."""

    method: int
    first_decay: float
    second_decay: float
    epsilon: float


class Optimizer(TypedDict):
    """Everything that decides a step. Cython converts it to the struct of the same name."""

    update: UpdateRule
    schedule: Schedule
    alpha: float  # for the "optimal" schedule
    power: float  # for the "invscaling" schedule
    l1: float
    l2: float  # in the reported objective, and in the gradient whose moments are tracked
    weight_decay: float  # an L2 penalty that shrinks the coefficients directly
    intercept_rate: float  # the intercept's learning rate, relative to the coefficients'
    average_from: float  # the first step that is averaged, or 0 for none
    batch_size: int  # or 0 for all the rows


class OptimizerParameters:
    """The parameters of an estimator that describe its optimizer."""

    _passive_aggressive_loss: ClassVar[str]  # the one loss that the "pa1" and "pa2" schedules take

    loss: str
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    fit_intercept: bool
    learning_rate: str
    power_t: float
    average: int
    optimizer: str
    batch_size: int | None
    momentum: float
    beta_1: float
    beta_2: float
    rho: float
    optimizer_epsilon: float

    def _is_plain_sgd(self) -> bool:
        """Return whether each row takes a plain step, as in scikit-learn."""
        return self.optimizer == "sgd" and self.batch_size == 1

    def _check_optimizer(self) -> None:
        """Refuse parameters that are valid alone but not together."""
        if self.learning_rate == "optimal" and self.alpha == 0:
            raise ValueError("alpha must be > 0 since learning_rate is 'optimal', which is computed from it.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be set when penalty is 'elasticnet'")
        needed = self._passive_aggressive_loss
        if self.learning_rate in ("pa1", "pa2") and not (self.loss == needed and self._is_plain_sgd()):
            raise ValueError(
                f"Learning rate {self.learning_rate!r} only works with loss {needed!r}, optimizer 'sgd' and "
                "batch_size 1."
            )

    def _make_optimizer(self, n_rows: int, is_sparse: bool) -> Optimizer:
        l1_share = (self.l1_ratio or 0) if self.penalty == "elasticnet" else int(self.penalty == "l1")
        strength = 0 if self.penalty is None else self.alpha
        l2 = strength * (1 - l1_share)
        decays = {"momentum": (self.momentum, 0.0), "rmsprop": (0.0, self.rho)}
        first_decay, second_decay = decays.get(self.optimizer, (self.beta_1, self.beta_2))
        intercept_rate = _SPARSE_INTERCEPT_RATE if is_sparse and self._is_plain_sgd() else 1
        return Optimizer(
            update=UpdateRule(
                method=METHODS[self.optimizer],
                first_decay=first_decay,
                second_decay=second_decay,
                epsilon=self.optimizer_epsilon,
            ),
            schedule=SCHEDULES[self.learning_rate],
            alpha=self.alpha,
            power=self.power_t,
            l1=strength * l1_share,
            l2=0 if self.optimizer == "adamw" or self.learning_rate in ("pa1", "pa2") else l2,
            weight_decay=l2 if self.optimizer in ("sgd", "adamw") else 0,
            intercept_rate=bool(self.fit_intercept) * intercept_rate,
            average_from=float(self.average),
            batch_size=min(self.batch_size or 0, n_rows + 1),
        )


def learning_rate_at(optimizer: Optimizer, eta: float, step: float) -> float:
    """Return the scheduled rate of a step, given the initial rate `eta`."""
    if optimizer["schedule"] == Schedule.OPTIMAL:
        return 1 / (optimizer["alpha"] ** 0.25 + optimizer["alpha"] * (step - 1))
    return eta * step ** -max(optimizer["power"], 0) if optimizer["schedule"] == Schedule.INVSCALING else eta


def momentum_horizon(optimizer: Optimizer) -> int:
    """Return the number of steps for which one gradient goes on moving the model."""
    return round(1 / (1 - optimizer["update"]["first_decay"])) if optimizer["update"]["method"] else 1
