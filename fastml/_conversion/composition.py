"""Pipelines, column transformers and searches. Their steps are converted as any other value that they hold."""

from typing import Any

import numpy as np

from .rule import Rule


def _columns_to_sklearn(source: Any, target: Any) -> None:
    columns = {name: selection for name, _, selection in target.transformers_}
    positions = {name: np.atleast_1d(chosen).tolist() for name, chosen in source._positions.items()}
    target._columns = [columns[name] for name, _, _ in target.transformers]
    target._remainder = ("remainder", target.remainder, columns.get("remainder", []))
    target._transformer_to_input_indices = positions | {"remainder": positions.get("remainder", [])}


def _columns_from_sklearn(source: Any, target: Any) -> None:
    target._positions = {}
    for name, _, selection in source.transformers_:
        positions = list(map(int, source._transformer_to_input_indices[name]))
        target._positions[name] = positions[0] if np.isscalar(selection) else positions


RULES = {
    "ColumnTransformer": Rule(_columns_to_sklearn, _columns_from_sklearn),
    **dict.fromkeys(("FeatureUnion", "GridSearchCV", "Pipeline", "RandomizedSearchCV"), Rule()),
}
