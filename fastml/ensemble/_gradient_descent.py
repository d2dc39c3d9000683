"""Friedman's gradient boosting, a stage at a time: fit trees to the gradient, find the leaves' steps, and add them."""

import math
from typing import Any

import numpy as np

from .._core.data.quantile import quantile
from .._core.parallel.blocks import map_blocks, spans
from .._kernels.exact_boosting.stages import add_leaf_values, evaluate_block, select_rows, sum_by_leaf
from ..tree._builder import TreeBuilder, tree_seed
from ..tree._tree import LEAF, Tree
from ._losses import Huber, Loss, SquaredError
from ._shallow_trees import ShallowBuilder

_VALUES_PER_BLOCK = 1 << 16
_MAX_GRADIENT = 1e100  # the largest target that a tree takes
_MIN_HESSIAN = 1e-150  # a leaf whose mean hessian is smaller takes no step


class GradientDescent:
    """The training rows of a booster, and their raw predictions, which have a line for each tree of a stage."""

    def __init__(
        self,
        builder: ShallowBuilder | TreeBuilder,
        loss: Loss,
        y: np.ndarray,
        weights: np.ndarray | None,
        raw: np.ndarray,
        huber_share: float | None,
    ) -> None:
        """`huber_share` is the share of the residuals on which the Huber loss is squared, or None for another loss."""
        self.builder, self.loss, self.y, self.weights, self.raw = builder, loss, y, weights, raw
        self.huber_share = huber_share
        self.blocks = spans(len(y), _VALUES_PER_BLOCK)
        self.leaves, self.gradients = np.empty(len(y), np.int32), np.empty_like(raw)
        self.hessians = np.empty_like(raw) if loss.is_smooth and not isinstance(loss, SquaredError) else None
        self.has_derivatives = False  # whether they are those of the current raw predictions

    def adapt_loss(self) -> None:
        """Set the Huber loss's limit from the current residuals. Call it at the start of each stage."""
        if self.huber_share is not None:
            self.loss = Huber(quantile(np.abs(self.y - self.raw[0]), self.huber_share, self._or_ones(self.weights)))

    def draw_bag(self, share: float, random: "np.random.RandomState") -> tuple[np.ndarray, np.ndarray]:
        """Draw a share of the rows without replacement. Return the rows' weights in the bag, and those out of it."""
        n_rows = len(self.y)
        in_bag = np.empty(n_rows, bool)
        select_rows(random.random_sample(n_rows), max(int(share * n_rows), 1), in_bag.view(np.uint8))
        weights = 1.0 if self.weights is None else self.weights
        if not (bag := in_bag * weights).any():
            raise ValueError("A subsample holds only rows of weight 0. Drop those rows, or raise subsample.")
        return bag, weights - bag

    def mean_loss(self, weights: np.ndarray | None) -> float:
        """Return the weighted mean loss, or NaN if no row has weight. The same pass may serve the next stage."""
        total = len(self.y) if weights is None else float(weights.sum())
        if weights is None and self.huber_share is None:
            return self._differentiate() / total

        def evaluate(rows: slice) -> float:
            return evaluate_block(self.loss, self.y, self.raw, weights, None, None, rows.start, rows.stop)

        return sum(map_blocks(evaluate, self.blocks)) / total if total else math.nan

    def add_stage(
        self, weights: np.ndarray | None, learning_rate: float, random: "np.random.RandomState"
    ) -> list[Tree]:
        """Fit a tree for each output to the rows with these weights, and add it to the raw predictions of all rows."""
        if not self.has_derivatives:
            self._differentiate()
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

    def _differentiate(self) -> float:
        """Compute the unweighted derivatives, and return the sum of the unweighted losses."""

        def differentiate(rows: slice) -> float:
            total = evaluate_block(
                self.loss, self.y, self.raw, None, self.gradients, self.hessians, rows.start, rows.stop
            )
            if not np.abs(self.gradients[:, rows]).max() <= _MAX_GRADIENT:
                raise ValueError(
                    f"The boosting has diverged: a gradient is NaN or above {_MAX_GRADIENT}. Lower learning_rate, or "
                    "check the predictions of init."
                )
            return total

        self.has_derivatives = True
        return sum(map_blocks(differentiate, self.blocks))

    def _add_tree(self, output: int, weights: np.ndarray | None, learning_rate: float, seed: int) -> Tree:
        tree = self.builder.grow(seed, weights, self.gradients[output], self.leaves)
        steps, is_leaf = tree.value[:, 0, 0], tree.children_left == LEAF
        np.subtract(0.0, steps, out=steps)  # the negative gradient has the same splits
        if self.hessians is not None:
            steps[is_leaf] = self._newton_steps(tree, self.hessians[output], weights)[is_leaf]
        elif not self.loss.is_smooth:
            steps[is_leaf] = self._line_searches(tree.n_node_samples[is_leaf], weights)
        if tree.n_node_samples[0] < len(self.y):  # the builder leaves out the rows of weight 0
            self.leaves[:] = tree._apply(self.builder.training.X)
        shrunk = learning_rate * steps
        map_blocks(lambda rows: add_leaf_values(self.leaves[rows], shrunk, self.raw[output, rows]), self.blocks)
        return tree

    def _newton_steps(self, tree: Tree, hessians: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return each leaf's mean negative gradient over its mean hessian. Friedman damps that for several classes."""

        def sum_block(rows: slice) -> np.ndarray:
            sums = np.zeros(tree.node_count)
            sum_by_leaf(self.leaves[rows], hessians[rows], None if weights is None else weights[rows], sums)
            return sums

        means = sum(map_blocks(sum_block, self.blocks)) / tree.weighted_n_node_samples
        damping = 1.0 if len(self.raw) == 1 else (len(self.raw) - 1) / len(self.raw)
        return damping * tree.value[:, 0, 0] / np.where(means < _MIN_HESSIAN, np.inf, means)

    def _line_searches(self, counts: np.ndarray, weights: np.ndarray | None) -> list[float]:
        """Return the constant that best corrects the residuals of each leaf, given the leaves' numbers of rows."""
        # NumPy sorts 16-bit keys by radix. The rows of weight 0 come first.
        keys = self.leaves.astype(np.int16) if 2 * len(counts) <= 2**15 else self.leaves
        rows = keys.argsort(kind="stable")[-counts.sum() :]
        residuals, weights = (self.y - self.raw[0])[rows], self._or_ones(weights)[rows]
        ends = counts.cumsum().tolist()
        return [self.loss.baseline(residuals[leaf], weights[leaf])[0] for leaf in map(slice, [0, *ends], ends)]

    def _or_ones(self, weights: np.ndarray | None) -> np.ndarray:
        """Return weights in any case, with which a quantile is one of the values and is not interpolated."""
        return np.ones(len(self.y)) if weights is None else weights
