"""Living with scikit-learn without needing it. It is imported only for those who use it already."""

import functools
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple


class Traits(NamedTuple):
    """What an estimator is and accepts, for fastml's own tools and for scikit-learn's tags."""

    kind: str | None = None  # "classifier", "regressor" or "clusterer"
    sparse: bool = False
    pairwise: bool = False  # X holds distances between rows, so a subset of rows takes its columns too
    allow_nan: bool = False
    positive_only: bool = False
    multi_output: bool = False
    transformer: bool = False
    preserved_dtypes: tuple[str, ...] = ("float64",)  # by a transformer, from input to output
    categorical: bool = False
    text: bool = False
    no_validation: bool = False  # X is not checked at all
    labels_only: bool = False  # it takes y and no X
    requires_fit: bool = True
    poor_score: bool = False  # on scikit-learn's test data, which does not suit it


def sklearn_tags(traits: Traits) -> Any:
    from sklearn import utils

    supervised = traits.kind in ("classifier", "regressor")
    classifier = utils.ClassifierTags(traits.poor_score, multi_label=traits.multi_output)
    return utils.Tags(
        estimator_type=traits.kind,
        target_tags=utils.TargetTags(supervised, one_d_labels=traits.labels_only, multi_output=traits.multi_output),
        classifier_tags=classifier if traits.kind == "classifier" else None,
        regressor_tags=utils.RegressorTags() if traits.kind == "regressor" else None,
        transformer_tags=utils.TransformerTags(list(traits.preserved_dtypes)) if traits.transformer else None,
        no_validation=traits.no_validation,
        requires_fit=traits.requires_fit,
        input_tags=utils.InputTags(
            two_d_array=not traits.labels_only,
            sparse=traits.sparse,
            pairwise=traits.pairwise,
            allow_nan=traits.allow_nan,
            positive_only=traits.positive_only,
            categorical=traits.categorical,
            string=traits.text,
        ),
    )


def with_role(tags: Any, role: Traits) -> Any:
    """The tags that a base class gave, which may be scikit-learn's, with what one of our mixins adds."""
    added = sklearn_tags(role)
    for name in ("estimator_type", "classifier_tags", "regressor_tags", "transformer_tags"):
        setattr(tags, name, getattr(tags, name) or getattr(added, name))
    tags.target_tags.required |= added.target_tags.required
    return tags


def traits_of(estimator: Any) -> Traits:
    """Of an estimator from either library, or of any other object with `fit`."""
    taggers = [cls for cls in type(estimator).__mro__ if "__sklearn_tags__" in vars(cls)]
    if hasattr(estimator, "_traits") and all(cls.__module__.startswith("fastml.") for cls in taggers):
        return estimator._traits()
    if not taggers:
        return Traits(getattr(estimator, "_estimator_type", None), transformer=hasattr(estimator, "transform"))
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
    """One of scikit-learn's settings, or all of them for None, if it is loaded."""
    if not hasattr(sys.modules.get("sklearn"), "get_config"):
        return default
    settings = sys.modules["sklearn"].get_config()
    return settings if name is None else settings.get(name, default)


def sklearn_context(settings: dict[str, Any] | None) -> AbstractContextManager[Any]:
    loaded = sys.modules.get("sklearn")
    return nullcontext() if loaded is None or settings is None else loaded.config_context(**settings)


def sklearn_routing() -> Any:
    from sklearn.utils import metadata_routing

    return metadata_routing


def sklearn_callbacks() -> Any:
    from sklearn import callback

    return callback


class Bridged(Exception):
    """An error or warning whose instances also belong to scikit-learn's class of that name, if it is loaded."""

    _sklearn_module = "sklearn.exceptions"

    def __new__(cls: Any, *args: Any) -> "Bridged":
        return super().__new__(with_sklearn_base(cls, cls._sklearn_module), *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return vars(type(self)).get("_own_class", type(self)), self.args, vars(self)


def with_sklearn_base(own: type, module: str) -> Any:
    """The class, as a subclass of scikit-learn's of that name too if its module is loaded."""
    twin = getattr(sys.modules.get(module), own.__name__, None)
    return own if twin is None or issubclass(own, twin) else _joint_class(own, twin)


@functools.cache
def _joint_class(own: type, twin: type) -> Any:
    return type(own.__name__, (own, twin), {"__module__": own.__module__, "_own_class": own})
