"""Exact nearest neighbours, and the models that vote or average over them."""

from .._core.compat.public import publish
from ._classifier import KNeighborsClassifier
from ._graph import kneighbors_graph, radius_neighbors_graph
from ._outlier_factor import LocalOutlierFactor
from ._regressor import KNeighborsRegressor
from ._unsupervised import NearestNeighbors

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "kneighbors_graph",
    "radius_neighbors_graph",
]

publish(__name__)
