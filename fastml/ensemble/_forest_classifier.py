"""What a forest does with class labels: class weights, probabilities and votes."""

from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import stack_columns
from .._core.validation.class_weights import weights_by_class
from .._core.validation.constraints import NONE, instance_of, one_of
from .._core.warn import warn
from ..base import ClassifierMixin
from ..metrics import accuracy_score
from ..tree import DecisionTreeClassifier
from ..tree._base import _DecisionTree
from ..tree._training import TrainingSet
from ._forest import _Forest, forest_constraints


def _class_codes(training: TrainingSet) -> np.ndarray:
    """Return the position of each label among its output's classes."""
    return training.y % training.n_classes.max()


def _balanced(training: TrainingSet, weights: np.ndarray | None, among_present: bool) -> np.ndarray:
    """Return the weights times the factors that balance each output's classes, or those that have any weight."""
    balanced = np.ones(len(training.y)) if weights is None else weights.astype(np.float64)
    for codes, n_classes in zip(_class_codes(training).T, training.n_classes, strict=True):
        factors = weights_by_class("balanced", np.arange(n_classes), codes, weights)
        balanced *= (factors * (n_classes / np.count_nonzero(factors)) if among_present else factors)[codes]
    return balanced


class _ForestClassifier(ClassifierMixin, _Forest):
    """A forest of classification trees, whose probabilities it averages."""

    _tree_class = DecisionTreeClassifier
    _oob_attribute = "oob_decision_function_"
    _constraints = {
        **forest_constraints(DecisionTreeClassifier),
        "class_weight": [instance_of(dict), instance_of(list), one_of("balanced", "balanced_subsample"), NONE],
    }

    class_weight: Any
    classes_: Any
    n_classes_: Any

    @property
    def _balances_each_tree(self) -> bool:
        return self.bootstrap and self.class_weight == "balanced_subsample"

    def _template(self) -> _DecisionTree:
        """Leave the presets to the forest, whose balance counts `sample_weight` where a tree's counts rows."""
        given = None if isinstance(self.class_weight, str) else self.class_weight
        return super()._template().set_params(class_weight=given)

    def _record_targets(self, template: Any, training: TrainingSet) -> TrainingSet:
        n_classes = training.n_classes.tolist()
        if self.oob_score and len(n_classes) > 1 and max(n_classes) > 2:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: several outputs must have at most two "
                "classes each. Set oob_score=False."
            )
        positions = [np.arange(count, dtype=np.float64) for count in n_classes]
        self.classes_, self.n_classes_ = template.classes_, n_classes if len(n_classes) > 1 else n_classes[0]
        template.classes_, template.class_weight = positions if len(n_classes) > 1 else positions[0], None
        if not isinstance(self.class_weight, str):
            return training
        if self.warm_start:
            warn(
                'class_weight presets "balanced" or "balanced_subsample" are not recommended for warm_start if the '
                "fitted data differs from the full dataset. Give a dict of the weights that suit the whole of it."
            )
        return (
            training
            if self._balances_each_tree
            else training._replace(weights=_balanced(training, training.weights, False))
        )

    def _tree_weights(self, counts: np.ndarray, training: TrainingSet) -> np.ndarray:
        return _balanced(training, counts, True) if self._balances_each_tree else counts

    def _record_out_of_bag(self, means: np.ndarray, training: TrainingSet) -> None:
        shares = means if self.n_outputs_ == 1 else means.reshape(len(means), self.n_outputs_, -1).swapaxes(1, 2)
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_decision_function_ = shares
        self.oob_score_ = score(_class_codes(training).astype(np.float64), shares.argmax(axis=1))

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the highest mean probability over the trees.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted labels. A tie goes to the class that comes first in `classes_`.
        """
        shares = self.predict_proba(X)
        if self.n_outputs_ == 1:
            return self.classes_[shares.argmax(axis=1)]
        return stack_columns(
            [classes[each.argmax(axis=1)] for classes, each in zip(self.classes_, shares, strict=True)]
        )

    @row_by_row
    def predict_proba(self, X: Any) -> Any:
        """Predict class probabilities, as the mean over the trees of each class's share of the row's leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of ndarray
            The probabilities, in the order of `classes_`. Several outputs have an array each.
        """
        shares = self._mean_values(X)
        if self.n_outputs_ == 1:
            return shares
        shares = shares.reshape(len(shares), self.n_outputs_, -1)
        return [shares[:, output, :count].copy() for output, count in enumerate(self.n_classes_)]

    @row_by_row
    def predict_log_proba(self, X: Any) -> Any:
        """Predict the natural logarithms of the forest's class probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of ndarray
            The logarithms, in the order of `classes_`, with -inf for a class that is in none of the row's leaves.
            Several outputs have an array each.
        """
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else list(map(np.log, shares))
