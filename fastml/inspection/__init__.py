"""What a fitted model relies on."""

from .._core.compat.public import publish
from ._permutation_importance import permutation_importance

__all__ = ["permutation_importance"]

publish(__name__)
