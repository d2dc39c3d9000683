"""The scorers that can be requested by name, as in `scoring="accuracy"`."""

import copy
from collections.abc import Callable
from typing import Any, Self

from .._core.compat.state import snapshot
from .._core.validation.constraints import CALLABLE, NONE, Constraint, InvalidParameterError, constrained
from ._classification import accuracy_score, balanced_accuracy_score, matthews_corrcoef
from ._clustering import adjusted_rand_score, fowlkes_mallows_score, rand_score
from ._information import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from ._likelihood_ratios import negative_likelihood_ratio, positive_likelihood_ratio
from ._precision_recall import f1_score, jaccard_score, precision_score, recall_score
from ._probabilities import brier_score_loss, d2_brier_score, d2_log_loss_score, log_loss
from ._ranked_errors import max_error, median_absolute_error
from ._ranking import average_precision_score, roc_auc_score, top_k_accuracy_score
from ._regression import (
    d2_absolute_error_score,
    explained_variance_score,
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from ._relative_errors import (
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_squared_log_error,
    root_mean_squared_log_error,
)
from ._scorer import Scorer, make_scorer


class LikelihoodRatioScorer(Scorer):
    """A scorer whose function is private, as it is in scikit-learn. It is pickled and converted by its name."""

    def __init__(self, function: Callable[..., float], sign: int) -> None:
        super().__init__(function, sign, ("predict",), {})

    def __reduce__(self) -> tuple[Any, ...]:
        return get_scorer, ("neg_" * (self._sign < 0) + self._score_func.__name__,), super().__reduce__()[2]

    def __copy__(self) -> Self:
        return snapshot(self)


_PER_CLASS = {"precision": precision_score, "recall": recall_score, "f1": f1_score, "jaccard": jaccard_score}
_ERRORS = (
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_squared_error,
    mean_squared_log_error,
    median_absolute_error,
    root_mean_squared_error,
    root_mean_squared_log_error,
)
_NAMED_AFTER_FUNCTION = (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    completeness_score,
    d2_absolute_error_score,
    fowlkes_mallows_score,
    homogeneity_score,
    matthews_corrcoef,
    mutual_info_score,
    normalized_mutual_info_score,
    rand_score,
    v_measure_score,
)
_SCORERS = {
    "accuracy": make_scorer(accuracy_score),
    "average_precision": make_scorer(average_precision_score, response_method=("decision_function", "predict_proba")),
    "balanced_accuracy": make_scorer(balanced_accuracy_score),
    "d2_brier_score": make_scorer(d2_brier_score, response_method="predict_proba"),
    "d2_log_loss_score": make_scorer(d2_log_loss_score, response_method="predict_proba"),
    "explained_variance": make_scorer(explained_variance_score),
    "neg_brier_score": make_scorer(brier_score_loss, response_method="predict_proba", greater_is_better=False),
    "neg_log_loss": make_scorer(log_loss, response_method="predict_proba", greater_is_better=False),
    "neg_negative_likelihood_ratio": LikelihoodRatioScorer(negative_likelihood_ratio, -1),
    "positive_likelihood_ratio": LikelihoodRatioScorer(positive_likelihood_ratio, 1),
    "r2": make_scorer(r2_score),
    "roc_auc": make_scorer(roc_auc_score, response_method=("decision_function", "predict_proba")),
    "top_k_accuracy": make_scorer(top_k_accuracy_score, response_method=("decision_function", "predict_proba")),
    **{score.__name__: make_scorer(score) for score in _NAMED_AFTER_FUNCTION},
    **{f"neg_{error.__name__}": make_scorer(error, greater_is_better=False) for error in _ERRORS},
    **{name: make_scorer(score, average="binary") for name, score in _PER_CLASS.items()},
    **{
        f"{name}_{average}": make_scorer(score, pos_label=None, average=average)
        for name, score in _PER_CLASS.items()
        for average in ("macro", "micro", "samples", "weighted")
    },
    **{
        f"roc_auc_{strategy}{suffix}": make_scorer(
            roc_auc_score, response_method="predict_proba", multi_class=strategy, average=average
        )
        for strategy in ("ovr", "ovo")
        for suffix, average in [("", "macro"), ("_weighted", "weighted")]
    },
}


def get_scorer_names() -> list[str]:
    """List the names that `get_scorer` and every `scoring` parameter accept.

    Greater is better for all of them. Those that start with "neg_" are losses with the sign reversed.

    Returns
    -------
    list of str
        The names, in alphabetical order.

    See Also
    --------
    get_scorer : Return the scorer that has one of these names.
    make_scorer : Make a scorer from any other score function.

    Examples
    --------
    >>> from fastml.metrics import get_scorer_names
    >>> [name for name in get_scorer_names() if name.startswith("f1")]
    ['f1', 'f1_macro', 'f1_micro', 'f1_samples', 'f1_weighted']
    """
    return sorted(_SCORERS)


@constrained(scoring=[Constraint("a str", lambda value: isinstance(value, str)), CALLABLE, NONE])
def get_scorer(scoring: Any) -> Any:
    """Return the scorer that has a given name.

    Parameters
    ----------
    scoring : str, callable or None
        One of the names that `get_scorer_names` lists. A callable or None is returned unchanged.

    Returns
    -------
    callable or None
        The scorer, called as `scorer(estimator, X, y_true)`. Greater is better. Each call with a name returns a new
        copy, so a metadata request that is set on one affects no other.

    See Also
    --------
    get_scorer_names : List the valid names.
    make_scorer : Make a scorer from any score function.

    Examples
    --------
    >>> from fastml.metrics import get_scorer
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(n_neighbors=1).fit([[0], [10]], ["low", "high"])
    >>> get_scorer("accuracy")(model, [[1], [4]], ["low", "high"])
    0.5
    """
    if isinstance(scoring, str) and scoring not in _SCORERS:
        raise InvalidParameterError(f"{scoring!r} is not a valid scoring value. The names are {get_scorer_names()}.")
    return copy.copy(_SCORERS[scoring]) if isinstance(scoring, str) else scoring
