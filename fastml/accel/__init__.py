"""Running an unedited scikit-learn program on fastml.

Start it with `python -m fastml.accel script.py`, with `%load_ext fastml.accel` in a notebook, or by calling `install`.
"""

import atexit
import sys
from collections.abc import Iterable
from typing import Any

from .._conversion.counterparts import FASTML, SKLEARN, member_of
from .._core.compat.public import publish
from .._core.compat.unimplemented import raise_unimplemented
from ._classes import accelerated_class
from ._imports import install_import_hook
from ._report import REPORT
from ._selection import exclude_from_acceleration

__all__ = ["install", "load_ipython_extension"]


def install(*, exclude: str | Iterable[str] = (), report: bool = False) -> None:
    """Give your own code fastml's estimators and functions when it imports scikit-learn's.

    Call it before those imports: names that are already imported stay as they are. scikit-learn's internals and other
    installed packages keep scikit-learn's names. Whatever fastml lacks or refuses runs on scikit-learn.

    Parameters
    ----------
    exclude : str or iterable of str, default=()
        What to leave on scikit-learn: modules such as "sklearn.tree" or "tree", and classes or functions such as
        "KMeans" or "sklearn.cluster.KMeans". Another call adds to them.
    report : bool, default=False
        Whether to print, to standard error when the program ends, what ran on which library, why, and for how long.

    Raises
    ------
    ValueError
        If scikit-learn has no module or name that `exclude` lists.

    See Also
    --------
    fastml.to_sklearn : Convert a model to scikit-learn's own class.

    Examples
    --------
    >>> import fastml.accel
    >>> fastml.accel.install(exclude=["sklearn.tree"])  # doctest: +SKIP
    >>> from sklearn.cluster import KMeans  # doctest: +SKIP
    """
    exclude_from_acceleration([exclude] if isinstance(exclude, str) else exclude)
    if report and not REPORT.is_on:
        REPORT.is_on = True
        atexit.register(lambda: print(REPORT, file=sys.stderr))
    install_import_hook()


def load_ipython_extension(ipython: Any) -> None:
    """Call `install`. IPython calls this for `%load_ext fastml.accel`.

    Parameters
    ----------
    ipython : InteractiveShell
        The shell, which is not used.

    See Also
    --------
    install : The same, with options.

    Examples
    --------
    >>> get_ipython().run_line_magic("load_ext", "fastml.accel")  # doctest: +SKIP
    """
    install()


def _find_estimator(name: str) -> tuple[str, type] | None:
    """Return the module and class of fastml's estimator of this name."""
    modules = (module for module in member_of(FASTML, "", "_PUBLIC_MODULES") if module not in ("accel", "plot"))
    found = ((module, member_of(FASTML, module, name)) for module in modules)
    return next(((module, cls) for module, cls in found if hasattr(cls, "fit")), None)


def __getattr__(name: str) -> type:
    """Return the accelerated class of this name, which is how a pickle refers to the class itself."""
    found = _find_estimator(name) if name[:1].isupper() else None
    if found is None:
        raise_unimplemented(__name__, name, None)
    return accelerated_class(member_of(SKLEARN, found[0], name))


def unpickled_estimator(module: str, name: str, needs_sklearn: bool) -> Any:
    """Return the empty object that a saved estimator is loaded into. Pickles name this function, so it must stay."""
    try:
        return object.__new__(accelerated_class(member_of(SKLEARN, module, name)))
    except ModuleNotFoundError:
        if needs_sklearn:
            raise
        return object.__new__(member_of(FASTML, module, name))


publish(__name__)
