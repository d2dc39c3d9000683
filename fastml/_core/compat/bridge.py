"""Working beside scikit-learn without depending on it.

This is the only module that imports scikit-learn, and it does so only for a program that already uses it.
"""

import functools
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple


class Traits(NamedTuple):
    """What an estimator is and accepts, for fastml's own tools and for scikit-learn's tags."""

    kind: str | None = None  # "classifier", "regressor", "clusterer" or "outlier_detector"
    sparse: bool = False
    pairwise: bool = False  # X holds distances between rows, so a subset of rows takes its columns too
    allow_nan: bool = False
    positive_only: bool = False
    multi_output: bool = False
    transformer: bool = False
    preserved_dtypes: tuple[str, ...] = ("float64",)  # the input types that a transformer also returns
    categorical: bool = False
    text: bool = False
    no_validation: bool = False  # X is not checked at all
    labels_only: bool = False  # it takes y and no X
    documents: bool = False  # X is an iterable of texts, not a matrix
    requires_fit: bool = True
    poor_score: bool = False  # it scores poorly on the data of scikit-learn's estimator checks
    multi_label: bool = False  # a classifier takes a column of 0 and 1 for each label; `multi_output` implies it


def sklearn_tags(traits: Traits) -> Any:
    """Return scikit-learn's `Tags` for an estimator with these traits."""
    from sklearn import utils

    supervised = traits.kind in ("classifier", "regressor")
    classifier = utils.ClassifierTags(traits.poor_score, multi_label=traits.multi_output or traits.multi_label)
    return utils.Tags(
        estimator_type=traits.kind,
        target_tags=utils.TargetTags(supervised, one_d_labels=traits.labels_only, multi_output=traits.multi_output),
        classifier_tags=classifier if traits.kind == "classifier" else None,
        regressor_tags=utils.RegressorTags(traits.poor_score) if traits.kind == "regressor" else None,
        transformer_tags=utils.TransformerTags(list(traits.preserved_dtypes)) if traits.transformer else None,
        no_validation=traits.no_validation,
        requires_fit=traits.requires_fit,
        input_tags=utils.InputTags(
            two_d_array=not (traits.labels_only or traits.documents),
            sparse=traits.sparse,
            pairwise=traits.pairwise,
            allow_nan=traits.allow_nan,
            positive_only=traits.positive_only,
            categorical=traits.categorical,
            string=traits.text or traits.documents,
        ),
    )


def with_role(tags: Any, role: Traits) -> Any:
    """Add a mixin's role, such as classifier, to the tags of its base class, which may be scikit-learn's."""
    added = sklearn_tags(role)
    for name in ("estimator_type", "classifier_tags", "regressor_tags", "transformer_tags"):
        setattr(tags, name, getattr(tags, name) or getattr(added, name))
    tags.target_tags.required |= added.target_tags.required
    return tags


def legacy_tags(traits: Traits) -> dict[str, Any]:
    """Return the tags that scikit-learn read before 1.6. It took the kind of estimator from `_estimator_type`."""
    return {
        "pairwise": traits.pairwise,
        "allow_nan": traits.allow_nan,
        "requires_positive_X": traits.positive_only,
        "multioutput": traits.multi_output,
        "requires_y": traits.kind in ("classifier", "regressor"),
        "requires_fit": traits.requires_fit,
    }


def _legacy_traits(estimator: Any) -> Traits:
    """Return the traits of an estimator that was written for scikit-learn before 1.6, or for no library."""
    tags = estimator._get_tags() if hasattr(estimator, "_get_tags") else {}
    return Traits(
        getattr(estimator, "_estimator_type", None),
        pairwise=bool(tags.get("pairwise")),
        allow_nan=bool(tags.get("allow_nan")),
        positive_only=bool(tags.get("requires_positive_X")),
        multi_output=bool(tags.get("multioutput")),
        transformer=hasattr(estimator, "transform"),
        requires_fit=tags.get("requires_fit", True) and not tags.get("stateless"),
    )


def traits_of(estimator: Any) -> Traits:
    """Return the traits of an estimator from either library, or of any other object with `fit`."""
    tag_definers = [cls for cls in type(estimator).__mro__ if "__sklearn_tags__" in vars(cls)]
    if hasattr(estimator, "_traits") and all(cls.__module__.startswith("fastml.") for cls in tag_definers):
        traits = estimator._traits()
        if traits.kind is None and isinstance(kind := getattr(type(estimator), "_estimator_type", None), str):
            return traits._replace(kind=kind)  # from a mixin of scikit-learn before 1.6
        return traits
    if not tag_definers:
        return _legacy_traits(estimator)
    tags = estimator.__sklearn_tags__()
    inputs = tags.input_tags
    return Traits(
        tags.estimator_type,
        inputs.sparse,
        inputs.pairwise,
        inputs.allow_nan,
        inputs.positive_only,
        tags.target_tags.multi_output,
        tags.transformer_tags is not None,
        requires_fit=tags.requires_fit,
    )


def sklearn_setting(name: str | None, default: Any) -> Any:
    """Return one of scikit-learn's settings, or all of them for None. If it is not loaded, return the default."""
    if not hasattr(sys.modules.get("sklearn"), "get_config"):
        return default
    settings = sys.modules["sklearn"].get_config()
    return settings if name is None else settings.get(name, default)


def load_sklearn() -> bool:
    """Import scikit-learn, and return whether it is installed."""
    try:
        import sklearn  # noqa: F401
    except ModuleNotFoundError:
        return False
    return True


def configure_sklearn(settings: dict[str, Any]) -> None:
    """Change those of the settings that scikit-learn has, if it is loaded."""
    if known := settings.keys() & sklearn_setting(None, {}).keys():
        sys.modules["sklearn"].set_config(**{name: settings[name] for name in known})


def sklearn_context(settings: dict[str, Any] | None) -> AbstractContextManager[Any]:
    """Return a context that applies settings to scikit-learn, if it is loaded."""
    loaded = sys.modules.get("sklearn")
    return nullcontext() if loaded is None or settings is None else loaded.config_context(**settings)


def sklearn_routing() -> Any:
    from sklearn.utils import metadata_routing

    return metadata_routing


def sklearn_callbacks() -> Any:
    from sklearn import callback

    return callback


class Bridged(Exception):
    """Base class of errors and warnings that `except` clauses and filters written for scikit-learn also match.

    If scikit-learn is loaded, an instance belongs to its class of the same name too.
    """

    _sklearn_module = "sklearn.exceptions"

    def __new__(cls: Any, *args: Any) -> "Bridged":
        return super().__new__(with_sklearn_base(cls, cls._sklearn_module), *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return vars(type(self)).get("_own_class", type(self)), self.args, vars(self)


def with_sklearn_base(own: type, module: str) -> Any:
    """Return a subclass of `own` and of its namesake in scikit-learn's `module`, or `own` if that is not loaded."""
    theirs = getattr(sys.modules.get(module), own.__name__, None)
    return own if theirs is None or issubclass(own, theirs) else _joint_class(own, theirs)


@functools.cache
def _joint_class(own: type, theirs: type) -> Any:
    return type(own.__name__, (own, theirs), {"__module__": own.__module__, "_own_class": own})
