"""Distances between rows, and scores for models."""

from . import pairwise
from ._classification import accuracy_score
from ._regression import r2_score
from .pairwise import (
    cosine_distances,
    cosine_similarity,
    euclidean_distances,
    manhattan_distances,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
    pairwise_distances_chunked,
)

__all__ = [
    "accuracy_score",
    "cosine_distances",
    "cosine_similarity",
    "euclidean_distances",
    "manhattan_distances",
    "pairwise",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "r2_score",
]
