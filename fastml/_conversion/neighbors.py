"""Models that keep their training rows. The other library builds its own index over them."""

from typing import Any

from .counterparts import SKLEARN, member_of
from .rule import Rule


def _refit(source: Any, target: Any) -> None:
    """Fit the target on the source's rows. Both libraries keep labels as positions in `classes_`."""
    kept = {name: value for name, value in vars(target).items() if name in ("classes_", "feature_names_in_")}
    target.fit(source._fit_X, vars(source).get("_y"))
    vars(target).update(kept)


def usable_algorithm(model: Any) -> str:
    """Return the model's `algorithm`, or "auto" where scikit-learn would refuse that hint for its metric."""
    metrics = member_of(SKLEARN, "neighbors", "VALID_METRICS").get(model.algorithm, ())
    return model.algorithm if model.metric in metrics else "auto"


def _to_sklearn(source: Any, target: Any) -> None:
    target.algorithm = usable_algorithm(source)
    _refit(source.gather(), target)


RULES = dict.fromkeys(("KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"), Rule(_to_sklearn, _refit))
