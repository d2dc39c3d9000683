"""The baselines."""

from typing import Any

from .rule import Rule


def _copy_strategy(source: Any, target: Any) -> None:
    target._strategy = source._strategy


RULES = {"DummyClassifier": Rule(_copy_strategy, _copy_strategy), "DummyRegressor": Rule()}
