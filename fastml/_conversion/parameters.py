"""The parameters that a class and its counterpart share, and those that they do not."""

from typing import Any

from .._core.compat.representation import default_parameters


def constructor_arguments(source: Any, target_class: type) -> dict[str, Any]:
    """Return the parameters of an estimator or splitter that a class takes."""
    held = vars(source).get("cvargs", {}) | vars(source)  # a repeated splitter keeps some in `cvargs`
    return {name: held[name] for name in default_parameters(target_class) if name in held}


def own_searched_option(source: Any, target: Any) -> str | None:
    """Return the name of a parameter that a search varies, and that its converted estimator lacks."""
    grids = vars(source).get("param_grid", vars(source).get("param_distributions"))
    if not isinstance(grids, (dict, list)):
        return None
    lost = source.estimator.get_params().keys() - target.estimator.get_params().keys()
    return next(
        (name for grid in ([grids] if isinstance(grids, dict) else grids) for name in grid if name in lost), None
    )


def own_option(source: Any, target_class: type) -> str | None:
    """Return the name of a parameter that the estimator has changed from its default, and that the class lacks."""
    shared = default_parameters(target_class)
    own = {name: default for name, default in default_parameters(type(source)).items() if name not in shared}
    return next((name for name, default in own.items() if repr(getattr(source, name)) != repr(default)), None)
