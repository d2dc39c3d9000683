"""Friedman's gradient boosting, a stage at a time: fit trees to the gradient, find the leaves' steps, and add them."""

import math
from typing import Any

import numpy as np

from .._core.data.quantile import quantile
from .._kernels.common.team import Team
from .._kernels.exact_boosting.sampling import select_rows
from .._kernels.exact_boosting.stages import add_leaf_values, evaluate, search_lines, sum_by_leaf
from ..tree._builder import tree_seed
from ..tree._tree import LEAF, Tree
from ._losses import Huber, Loss, SquaredError
from ._shallow_trees import SequentialBuilder

_MAX_GRADIENT = 1e100  # the largest target that a tree takes
_MIN_HESSIAN = 1e-150  # a leaf whose mean hessian is smaller takes no step


class GradientDescent:
    """The training rows of a booster, and their raw predictions, which have a line for each tree of a stage."""

    def __init__(
        self,
        builder: SequentialBuilder,
        loss: Loss,
        y: np.ndarray,
        weights: np.ndarray | None,
        raw: np.ndarray,
        huber_share: float | None,
    ) -> None:
        """`huber_share` is the share of the residuals on which the Huber loss is squared, or None for another loss."""
        self.builder, self.loss, self.y, self.weights, self.raw = builder, loss, y, weights, raw
        self.huber_share = huber_share
        self.leaves, self.gradients = np.empty(len(y), np.int32), np.empty_like(raw)
        self.hessians = np.empty_like(raw) if loss.is_smooth and not isinstance(loss, SquaredError) else None
        self.has_derivatives = False  # whether they are those of the current loss and raw predictions

    def adapt_loss(self) -> None:
        """Set the Huber loss's limit from the current residuals. Call it at the start of each stage."""
        if self.huber_share is not None:
            self.loss = Huber(quantile(np.abs(self.y - self.raw[0]), self.huber_share, self._or_ones(self.weights)))
            self.has_derivatives = False

    def draw_bag(self, share: float, random: "np.random.RandomState") -> tuple[np.ndarray, np.ndarray]:
        """Draw a share of the rows without replacement. Return the rows' weights in the bag, and those out of it."""
        n_rows = len(self.y)
        bag, out_of_bag = np.empty((2, n_rows))
        select_rows(random.random_sample(n_rows), max(int(share * n_rows), 1), self.weights, bag, out_of_bag)
        if self.weights is not None and not bag.any():
            raise ValueError("A subsample holds only rows of weight 0. Drop those rows, or raise subsample.")
        return bag, out_of_bag

    def mean_loss(self, weights: np.ndarray | None) -> float:
        """Return the weighted mean loss, or NaN if no row has weight. The same pass renews stale derivatives."""
        gradients, hessians = (None, None) if self.has_derivatives else (self.gradients, self.hessians)
        with self.builder.team() as team:
            loss, has_diverged = evaluate(
                team, self.loss, self.y, self.raw, weights, gradients, hessians, _MAX_GRADIENT
            )
        if has_diverged:
            raise ValueError(
                f"The boosting has diverged: a gradient is NaN or above {_MAX_GRADIENT}. Lower learning_rate, or "
                "check the predictions of init."
            )
        self.has_derivatives, total = True, len(self.y) if weights is None else float(weights.sum())
        return loss / total if total else math.nan

    def add_stage(
        self, weights: np.ndarray | None, learning_rate: float, random: "np.random.RandomState"
    ) -> list[Tree]:
        """Fit a tree for each output to the rows with these weights, and add it to the raw predictions of all rows."""
        if not self.has_derivatives:
            self.mean_loss(None)
        self.has_derivatives = False
        return [self._add_tree(output, weights, learning_rate, tree_seed(random)) for output in range(len(self.raw))]

    def variables(self, bag: np.ndarray | None) -> dict[str, Any]:
        """Return the training rows and their state, under the names by which a monitor knows them in scikit-learn."""
        return {
            "X": self.builder.training.X,
            "y": self.y.copy(),
            "sample_weight": self._or_ones(self.weights).copy(),
            "sample_mask": self._or_ones(bag) > 0,
            "raw_predictions": self.raw.T.copy(),
        }

    def _add_tree(self, output: int, weights: np.ndarray | None, learning_rate: float, seed: int) -> Tree:
        tree = self.builder.grow(seed, weights, self.gradients[output], self.leaves)
        steps = 0.0 - tree.value[:, 0, 0]  # the negative gradient has the same splits
        with self.builder.team() as team:
            if self.hessians is not None:
                divisors = self._newton_divisors(team, tree, self.hessians[output], weights)
                np.divide(steps, divisors, out=steps, where=tree.children_left == LEAF)
            elif not self.loss.is_smooth:
                search_lines(team, self.loss, self.y, self.raw, self._or_ones(weights), self.leaves, steps)
            add_leaf_values(team, self.leaves, learning_rate * steps, self.raw[output])
        tree.value[:, 0, 0] = steps
        return tree

    def _newton_divisors(self, team: Team, tree: Tree, hessians: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return each leaf's mean hessian. Friedman raises it for several classes, whose trees all step at once."""
        sum_by_leaf(team, self.leaves, hessians, weights, means := np.zeros(tree.node_count))
        means /= tree.weighted_n_node_samples
        means[means < _MIN_HESSIAN] = np.inf
        return means if len(self.raw) == 1 else means * (len(self.raw) / (len(self.raw) - 1))

    def _or_ones(self, weights: np.ndarray | None) -> np.ndarray:
        """Return weights in any case, with which a quantile is one of the values and is not interpolated."""
        return np.ones(len(self.y)) if weights is None else weights
