"""Pickling and copying an accelerated estimator, as the plain estimator of the library that has its state."""

from typing import Any

from .._conversion.converter import SKLEARN_REQUESTS
from .._conversion.counterparts import FASTML, SKLEARN, member_of, public_module_of
from ._state import AcceleratedState, Backend, OuterConverter

_SAVED_EXTRAS = "_sklearn_attributes"


class SavedAsPlain(AcceleratedState):
    """Saves fastml's own format wherever it can, so that its migrations apply."""

    def _is_saved_by_sklearn(self) -> bool:
        return self._fitted_model() is None and bool(self._sklearn_reason()) and not self._fastml.was_only_read

    def __getstate__(self) -> dict[str, Any]:
        if self._is_saved_by_sklearn():
            return self._unaccelerated().__getstate__()
        if self._fastml.was_only_read:
            model = OuterConverter(SKLEARN, FASTML).convert(self._unaccelerated())
        else:
            model = self._new_model() if self._fastml.model is None else self._unaccelerated()
        known = {"_fastml", SKLEARN_REQUESTS, *self._shared_names, *self._fastml.attributes}
        extras = {name: value for name, value in vars(self).items() if name not in known}
        return model.__getstate__() | {_SAVED_EXTRAS: extras}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if _SAVED_EXTRAS not in state:
            genuine = object.__new__(self._genuine)
            genuine.__setstate__(dict(state))
            vars(self).update(vars(genuine), _fastml=Backend(None, "it was saved from scikit-learn"))
            return
        model = object.__new__(self._ours)
        model.__setstate__({name: value for name, value in state.items() if name != _SAVED_EXTRAS})
        self._take_over(model, type(self)._evaluation().wrap)
        vars(self).update(state[_SAVED_EXTRAS])

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        arguments = public_module_of(self._genuine), self._genuine.__name__, self._is_saved_by_sklearn()
        return member_of(FASTML, "accel", "unpickled_estimator"), arguments, self.__getstate__()
