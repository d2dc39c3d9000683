"""Distances between rows, and scores for models."""

from .._core.compat.public import publish
from . import pairwise
from ._classification import accuracy_score, balanced_accuracy_score, confusion_matrix, matthews_corrcoef
from ._clustering import (
    adjusted_rand_score,
    calinski_harabasz_score,
    davies_bouldin_score,
    fowlkes_mallows_score,
    rand_score,
)
from ._log_loss import log_loss
from ._named_scorers import get_scorer, get_scorer_names
from ._precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from ._ranking import average_precision_score, roc_auc_score
from ._regression import mean_absolute_error, mean_squared_error, r2_score, root_mean_squared_error
from ._report import classification_report
from ._scorer import make_scorer
from ._scoring import check_scoring
from ._silhouette import silhouette_samples, silhouette_score
from .pairwise import (
    cosine_distances,
    cosine_similarity,
    euclidean_distances,
    manhattan_distances,
    nan_euclidean_distances,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
    pairwise_distances_chunked,
)

__all__ = [
    "accuracy_score",
    "adjusted_rand_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "calinski_harabasz_score",
    "check_scoring",
    "classification_report",
    "confusion_matrix",
    "cosine_distances",
    "cosine_similarity",
    "davies_bouldin_score",
    "euclidean_distances",
    "f1_score",
    "fbeta_score",
    "fowlkes_mallows_score",
    "get_scorer",
    "get_scorer_names",
    "jaccard_score",
    "log_loss",
    "make_scorer",
    "manhattan_distances",
    "matthews_corrcoef",
    "mean_absolute_error",
    "mean_squared_error",
    "nan_euclidean_distances",
    "pairwise",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "rand_score",
    "recall_score",
    "roc_auc_score",
    "root_mean_squared_error",
    "silhouette_samples",
    "silhouette_score",
]

publish(__name__)
