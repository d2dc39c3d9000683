"""The errors for a part of scikit-learn that fastml does not implement."""

import opcode
import os
import sys
from typing import Any, NoReturn

MODULES = frozenset(
    """
    calibration callback covariance cross_decomposition decomposition discriminant_analysis dummy ensemble experimental
    externals feature_extraction feature_selection frozen gaussian_process inspection isotonic kernel_approximation
    kernel_ridge manifold mixture multiclass multioutput neural_network random_projection semi_supervised svm utils
    """.split()  # noqa: SIM905
)


def _message(module: str, name: str) -> str:
    return (
        f"module {module!r} has no attribute {name!r}. fastml covers a part of scikit-learn: see docs/scikit-learn.md. "
        f"If you mean {module.replace('fastml', 'sklearn', 1)}.{name}, import that: the two libraries work together."
    )


def raise_unimplemented(module: str, name: str, caller: Any) -> NoReturn:
    """Raise the error for a name that a public module lacks, which the frame `caller` asked for.

    `from module import name` would drop an AttributeError's message, so it gets an ImportError. Any other look-up needs
    the AttributeError, or `hasattr` would fail.
    """
    if name.startswith("_"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if caller is not None and caller.f_code.co_code[caller.f_lasti] == opcode.opmap["IMPORT_FROM"]:
        raise ImportError(_message(module, name), name=module)
    raise AttributeError(_message(module, name))


class _UnimplementedModules:
    def find_spec(self, path: str, target: Any = None) -> None:
        package, _, name = path.rpartition(".")
        if name in MODULES:
            raise ModuleNotFoundError(_message(package, name), name=path)


def explain_unimplemented_modules(search_path: list[str]) -> None:
    """Make the import of a missing scikit-learn module from this package fail with an explanation.

    The finder serves a last, made-up entry of the package's own path, so unlike an import hook it sees no other import.
    """
    search_path.append(os.path.join(search_path[0], "_unimplemented"))
    sys.path_importer_cache[search_path[-1]] = _UnimplementedModules()
