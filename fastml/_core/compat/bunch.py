"""A dictionary whose keys are also attributes."""

from typing import Any

from .bridge import with_sklearn_base
from .public import set_public_module


class Bunch(dict[str, Any]):
    """A dictionary whose keys can also be read and set as attributes, as the data set loaders return.

    Once scikit-learn is loaded, instances belong to its `Bunch` too.

    Parameters
    ----------
    *args : tuple
        A mapping or an iterable of pairs, as `dict` takes it.
    **fields : dict
        Values by key.

    Examples
    --------
    >>> data = Bunch(target=[0, 1])
    >>> data.target is data["target"]
    True
    """

    def __new__(cls, *args: Any, **fields: Any) -> "Bunch":
        return super().__new__(with_sklearn_base(cls, "sklearn.utils"))

    def __init__(self, *args: Any, **fields: Any) -> None:
        self.update(*args, **fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bunch, (dict(self),)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)


set_public_module(Bunch, "fastml.datasets")
