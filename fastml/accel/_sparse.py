"""Following scikit-learn's `sparse_interface` setting, which chooses between sparse matrices and sparse arrays."""

from collections.abc import Iterable
from typing import Any

from .._core.compat.bridge import sklearn_setting
from .._core.validation.sparse import is_sparse

# These return what the estimator or function inside them does.
_DELEGATING = {"FunctionTransformer", "GridSearchCV", "Pipeline", "RandomizedSearchCV"}
# These build a new matrix from a sparse input. The others change a copy of it, which keeps its class.
_REBUILDING = {
    *("MissingIndicator", "PolynomialFeatures", "KNeighborsTransformer", "RadiusNeighborsTransformer"),
    "TfidfTransformer",
    *("decision_path", "kneighbors_graph", "radius_neighbors_graph"),
}


def in_sparse_interface(result: Any, names: set[str], arguments: Iterable[Any]) -> Any:
    """Return the result of the function, or the class and method, with these names, as `sparse_interface` asks."""
    if not is_sparse(result) or names & _DELEGATING or (any(map(is_sparse, arguments)) and not names & _REBUILDING):
        return result
    import scipy.sparse

    kind = sklearn_setting("sparse_interface", "spmatrix").removeprefix("sp")
    wanted = getattr(scipy.sparse, f"{result.format}_{kind}")
    return result if type(result) is wanted else wanted(result)
