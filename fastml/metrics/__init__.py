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
from ._curves import auc, precision_recall_curve, roc_curve
from ._displays.confusion import ConfusionMatrixDisplay
from ._displays.precision_recall import PrecisionRecallDisplay
from ._displays.roc import RocCurveDisplay
from ._information import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from ._kappa import cohen_kappa_score
from ._likelihood_ratios import class_likelihood_ratios
from ._named_scorers import get_scorer, get_scorer_names
from ._precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from ._probabilities import brier_score_loss, d2_brier_score, d2_log_loss_score, log_loss
from ._ranked_errors import max_error, median_absolute_error
from ._ranking import average_precision_score, roc_auc_score, top_k_accuracy_score
from ._regression import (
    d2_absolute_error_score,
    explained_variance_score,
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from ._relative_errors import (
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_squared_log_error,
    root_mean_squared_log_error,
)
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
    pairwise_kernels,
)

__all__ = [
    "ConfusionMatrixDisplay",
    "PrecisionRecallDisplay",
    "RocCurveDisplay",
    "accuracy_score",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calinski_harabasz_score",
    "check_scoring",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "completeness_score",
    "confusion_matrix",
    "cosine_distances",
    "cosine_similarity",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "davies_bouldin_score",
    "euclidean_distances",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "fowlkes_mallows_score",
    "get_scorer",
    "get_scorer_names",
    "homogeneity_score",
    "jaccard_score",
    "log_loss",
    "make_scorer",
    "manhattan_distances",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "median_absolute_error",
    "mutual_info_score",
    "nan_euclidean_distances",
    "normalized_mutual_info_score",
    "pairwise",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "pairwise_kernels",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "rand_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "silhouette_samples",
    "silhouette_score",
    "top_k_accuracy_score",
    "v_measure_score",
]

publish(__name__)
