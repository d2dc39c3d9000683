"""Making the accelerated class, which is a subclass of the genuine one and stands for it."""

import contextlib
import functools
import inspect
from abc import ABCMeta
from types import MethodType
from typing import Any

from .._conversion.counterparts import FASTML, counterpart
from .._core.compat.representation import default_parameters
from ._estimator import Accelerated
from ._evaluation import Evaluation
from ._report import REPORT

# A vectoriser's steps for one document. They stay scikit-learn's, and a program that replaces one leaves fastml.
_ANALYSIS_HOOKS = (
    *("build_analyzer", "build_preprocessor", "build_tokenizer", "decode", "get_stop_words"),
    *("_char_ngrams", "_char_wb_ngrams", "_word_ngrams"),
)


class _Method:
    """A method that runs on fastml. An instance has it exactly if it would have the genuine one."""

    def __init__(self, cls: type, name: str) -> None:
        self.descriptor, genuine = inspect.getattr_static(cls, name), getattr(cls, name)

        @functools.wraps(genuine)
        def method(estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
            if isinstance(estimator, Accelerated):
                return estimator._run(name, genuine, args, kwargs)
            return genuine(estimator, *args, **kwargs)  # as in `KMeans.fit(self, X)` within a subclass

        self.method = method

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self.method
        self.descriptor.__get__(instance, owner)  # raises AttributeError for `predict_proba` of a hinge loss
        return MethodType(self.method, instance)


def _property(genuine: property, name: str) -> property:
    """Return a fitted property that is read from fastml's model, so that no conversion is needed."""

    def read(estimator: Accelerated) -> Any:
        if (model := estimator._fitted_model()) is not None:
            with contextlib.suppress(AttributeError):
                return type(estimator)._evaluation().wrap(getattr(model, name))
        return genuine.__get__(estimator)

    return property(read, genuine.fset, genuine.fdel, genuine.__doc__)


def _with_accelerated_bases(subclass: type, accelerated: list[Any]) -> None:
    """Put each accelerated class right after its genuine one in a subclass's order of bases.

    `super(Ridge, self)` needs the class that the program calls Ridge to be there, and goes on from it. The class is
    empty, so no other look-up changes.
    """

    def mro(cls: type) -> list[type]:
        after = {id(each._genuine): [each] for each in accelerated if not any(each is base for base in cls.__mro__)}
        return [each for base in cls.__mro__ for each in (base, *after.get(id(base), ()))]

    metaclass = type(subclass)
    subclass.__class__ = type(metaclass.__name__, (metaclass,), {"mro": mro})
    subclass.__bases__ = subclass.__bases__  # Python computes the order again
    subclass.__class__ = metaclass


class AcceleratedType(ABCMeta):
    """Makes an accelerated class stand for the genuine one in `isinstance`, comparisons and class statements.

    The class has no members of its own. They are in its one base, which also takes those that a program assigns.
    """

    _genuine: type
    _methods: dict[str, Any]

    def __new__(mcls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        if Accelerated in bases[0].__bases__:
            return super().__new__(mcls, name, bases, namespace, **options)
        # A subclass may override anything, so it derives from the genuine class.
        genuine = tuple(base._genuine if isinstance(base, AcceleratedType) else base for base in bases)
        subclass = ABCMeta(name, genuine, namespace, **options)  # the metaclass `type` could not be exchanged below
        _with_accelerated_bases(subclass, [base for base in bases if isinstance(base, AcceleratedType)])
        REPORT.watch(subclass, f"a subclass of {' and '.join(base.__name__ for base in genuine)}")
        return subclass

    def __setattr__(cls, name: str, value: Any) -> None:
        type.__setattr__(cls if name.startswith(("__", "_abc")) else cls.__bases__[0], name, value)

    def __delattr__(cls, name: str) -> None:
        if method := cls._methods.get(name):  # which is how `unittest.mock` undoes a patch
            setattr(cls, name, method)
        else:
            type.__delattr__(cls if name.startswith(("__", "_abc")) else cls.__bases__[0], name)

    def __instancecheck__(cls, instance: Any) -> bool:
        return type.__instancecheck__(cls._genuine, instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls._genuine, subclass)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._genuine

    def __hash__(cls) -> int:
        return hash(cls._genuine)


@functools.cache
def accelerated_class(genuine: type) -> Any:
    """Return the accelerated subclass of one of scikit-learn's estimators that fastml also has."""
    ours = counterpart(genuine, FASTML)
    namespace = {
        "__module__": "fastml.accel",
        "_genuine": genuine,
        "_methods": {},
        "_ours": ours,
        "_evaluation": staticmethod(functools.partial(Evaluation, genuine, accelerated_class)),
        "_shared_names": tuple(name for name in default_parameters(genuine) if name in default_parameters(ours)),
    }
    cls = ABCMeta(f"_Accelerated{genuine.__name__}", (Accelerated, genuine), namespace)
    # These are set afterwards, since scikit-learn wraps the `transform` that it finds in a class's body.
    for name in dir(genuine):
        member = inspect.getattr_static(genuine, name)
        if name.startswith(("_", "set_")) or name in ("get_params", "get_metadata_routing"):
            continue
        if name in _ANALYSIS_HOOKS:
            continue
        if isinstance(member, property) and name.endswith("_"):
            setattr(cls, name, _property(member, name))
        elif inspect.isfunction(getattr(member, "fn", member)) and hasattr(ours, name):
            setattr(cls, name, _Method(genuine, name))
    vars(cls)["_methods"].update({name: member for name, member in vars(cls).items() if isinstance(member, _Method)})
    vars(cls)["_methods"].update({name: None for name in _ANALYSIS_HOOKS if hasattr(genuine, name)})
    return AcceleratedType(genuine.__name__, (cls,), {"__module__": "fastml.accel", "__doc__": genuine.__doc__})
