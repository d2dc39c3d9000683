"""From an estimator's parameters to the rule by which the kernel takes a step."""

from typing import Any, TypedDict

from .._kernels.linear.descent import Schedule

OPTIMIZERS = {
    "sgd": 0,
    "momentum": 1,
    "adam": 2,
    "adamw": 2,
    "rmsprop": 3,
}  # as `Optimizer` in _kernels/linear/steps.pxd
SCHEDULES = {
    "constant": Schedule.CONSTANT,
    "adaptive": Schedule.CONSTANT,  # it changes only between epochs
    "optimal": Schedule.OPTIMAL,
    "invscaling": Schedule.INVSCALING,
    "pa1": Schedule.PA1,
    "pa2": Schedule.PA2,
}
_SPARSE_INTERCEPT_RATE = 0.01  # scikit-learn's: every row moves the intercept, but few move any one coefficient


class Moments(TypedDict):
    optimizer: int
    first_decay: float
    second_decay: float
    epsilon: float


class Rule(TypedDict):
    moments: Moments
    schedule: Schedule
    alpha: float  # for the "optimal" schedule
    power: float
    l1: float
    l2: float  # in the objective, and in the gradient that moments follow
    decay: float  # which shrinks the coefficients directly
    intercept_rate: float
    average_from: float  # a step's number, or 0
    batch_size: int  # or 0 for all the rows


def is_classic(model: Any) -> bool:
    """Whether scikit-learn has these steps."""
    return model.optimizer == "sgd" and model.batch_size == 1


def check_combination(model: Any, passive_loss: str) -> None:
    if model.learning_rate == "optimal" and model.alpha == 0:
        raise ValueError("alpha must be > 0 since learning_rate is 'optimal', which is computed from it.")
    if model.penalty == "elasticnet" and model.l1_ratio is None:
        raise ValueError("l1_ratio must be set when penalty is 'elasticnet'")
    if model.learning_rate in ("pa1", "pa2") and not (model.loss == passive_loss and is_classic(model)):
        raise ValueError(
            f"Learning rate {model.learning_rate!r} only works with loss {passive_loss!r}, optimizer 'sgd' and "
            "batch_size 1."
        )


def rule_of(model: Any, n_rows: int, is_sparse: bool) -> Rule:
    l1_share = {"l1": 1, "elasticnet": model.l1_ratio}.get(model.penalty, 0)
    strength = 0 if model.penalty is None else model.alpha
    l2 = strength * (1 - l1_share)
    decays = {"momentum": (model.momentum, 0), "rmsprop": (0, model.rho)}
    first_decay, second_decay = decays.get(model.optimizer, (model.beta_1, model.beta_2))
    return Rule(
        moments=Moments(
            optimizer=OPTIMIZERS[model.optimizer],
            first_decay=first_decay,
            second_decay=second_decay,
            epsilon=model.optimizer_epsilon,
        ),
        schedule=SCHEDULES[model.learning_rate],
        alpha=model.alpha,
        power=model.power_t,
        l1=strength * l1_share,
        l2=0 if model.optimizer == "adamw" or model.learning_rate in ("pa1", "pa2") else l2,
        decay=l2 if model.optimizer in ("sgd", "adamw") else 0,
        intercept_rate=bool(model.fit_intercept) * (_SPARSE_INTERCEPT_RATE if is_sparse and is_classic(model) else 1),
        average_from=float(model.average),
        batch_size=min(model.batch_size or 0, n_rows + 1),
    )


def rate_at(rule: Rule, eta: float, step: float) -> float:
    if rule["schedule"] == Schedule.OPTIMAL:
        return 1 / (rule["alpha"] ** 0.25 + rule["alpha"] * (step - 1))
    return eta * step ** -max(rule["power"], 0) if rule["schedule"] == Schedule.INVSCALING else eta


def memory_of(rule: Rule) -> int:
    """The steps for which a gradient goes on moving the model."""
    return round(1 / (1 - rule["moments"]["first_decay"])) if rule["moments"]["optimizer"] else 1
