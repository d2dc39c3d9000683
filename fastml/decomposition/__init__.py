"""Linear dimensionality reduction: the few directions along which the rows vary most."""

from .._core.compat.public import publish
from ._pca import PCA
from ._truncated_svd import TruncatedSVD

__all__ = ["PCA", "TruncatedSVD"]

publish(__name__)
