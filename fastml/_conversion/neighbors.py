"""Models that keep their training rows. The other library builds its own index over them."""

from typing import Any

import numpy as np

from .counterparts import SKLEARN, member_of
from .rule import Rule


def _refit(source: Any, target: Any) -> None:
    """Fit the target on the source's rows. Both libraries keep labels as positions in `classes_`."""
    kept = {name: value for name, value in vars(target).items() if name in ("classes_", "feature_names_in_")}
    target.fit(source._fit_X, vars(source).get("_y"))
    options = {name: value for name, value in source.effective_metric_params_.items() if value is not None}
    fitted_as = target.effective_metric_, target.effective_metric_params_.get("p")
    if fitted_as != (source.effective_metric_, options.get("p")):  # set_params since the fit
        target.set_params(metric=source.effective_metric_, p=options.pop("p", 2), metric_params=options or None)
        target.fit(source._fit_X, vars(source).get("_y"))
    vars(target).update(kept)


def usable_algorithm(model: Any) -> str:
    """Return the model's `algorithm`, or "auto" where scikit-learn would refuse that hint for its metric."""
    metrics = member_of(SKLEARN, "neighbors", "VALID_METRICS").get(model.algorithm, ())
    return model.algorithm if model.metric in metrics else "auto"


def _to_sklearn(source: Any, target: Any) -> None:
    target.algorithm = usable_algorithm(source)
    _refit(source.gather(), target)


def _outlier_factor_to_sklearn(source: Any, target: Any) -> None:
    dtype, names = source.negative_outlier_factor_.dtype, vars(target).get("feature_names_in_")
    target.algorithm = usable_algorithm(source)
    target._fit(source._fit_X.astype(dtype, copy=False))
    vars(target).update({} if names is None else {"feature_names_in_": names})
    target._lrd = source._densities.astype(dtype)
    # scikit-learn keeps the distances to all of a row's neighbours, but reads only the last.
    shape = source.n_samples_fit_, source.n_neighbors_
    target._distances_fit_X_ = np.broadcast_to(source._k_distances.astype(dtype)[:, None], shape)


def _outlier_factor_from_sklearn(source: Any, target: Any) -> None:
    names = vars(target).get("feature_names_in_")
    target._searcher = target._fit_local(source._fit_X, None)
    vars(target).update({} if names is None else {"feature_names_in_": names})
    target._densities = source._lrd.astype(np.float64)
    target._k_distances = source._distances_fit_X_[:, -1].astype(np.float64)


RULES = {
    **dict.fromkeys(("KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"), Rule(_to_sklearn, _refit)),
    "LocalOutlierFactor": Rule(_outlier_factor_to_sklearn, _outlier_factor_from_sklearn),
}
