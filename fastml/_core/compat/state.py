"""An object's state: saving it under its class's own version, and copying it."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")
State = dict[str, Any]
Migration = Callable[[State], State]

_VERSION_KEY = "_fastml_format"


class SavedState:
    """Base class of what fastml promises to load in every later release.

    The saved state is the instance's attributes, less those that `_unsaved` names, and the class's version. A class
    starts at version 1. To add, rename or redefine a saved attribute, append to its `_migrations` a function that turns
    the state of the last version into that of the next. Subclasses inherit them, and no other class is affected.
    """

    _migrations: ClassVar[tuple[Migration, ...]] = ()
    _unsaved: ClassVar[tuple[str, ...]] = ()  # attributes that `_restore` rebuilds, such as indexes for this processor

    @classmethod
    def _state_version(cls) -> int:
        return 1 + len(cls._migrations)

    def __getstate__(self) -> State:
        if getattr(self, "__slots__", None):
            raise TypeError(
                "You cannot use `__slots__` in objects inheriting from `sklearn.base.BaseEstimator` or from fastml's, "
                f"since their values would be lost. Give {type(self).__name__} plain attributes."
            )
        state = {name: value for name, value in vars(self).items() if name not in self._unsaved}
        return state | {_VERSION_KEY: self._state_version()}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY, 1)
        if version > self._state_version():
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, and this release of fastml reads up "
                f"to format {self._state_version()}. Upgrade fastml to load it."
            )
        for migrate in self._migrations[version - 1 :]:
            state = migrate(state)
        vars(self).update(state)
        self._restore()

    def _restore(self) -> None:
        """Check the attributes that were just loaded, and rebuild those that `_unsaved` names."""


def snapshot(model: T, /, **changes: Any) -> T:
    """Return a shallow copy that a later fit of the original does not affect, with some attributes changed.

    Unlike `copy.copy`, it does not go through the saved state, so nothing is checked or rebuilt.
    """
    duplicate = object.__new__(type(model))
    vars(duplicate).update(vars(model), **changes)
    return duplicate
