"""The regression tree."""

from functools import partial
from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.constraints import one_of
from .._kernels.tree.targets import Criterion
from ..base import RegressorMixin
from ._base import _DecisionTree
from ._targets import ClassCounts, TargetEncoder, encode_numeric_targets


class DecisionTreeRegressor(RegressorMixin, _DecisionTree):
    """Predict numbers with a binary decision tree (CART).

    The tree splits the training rows recursively, each time by the one feature and threshold that lower the error most.
    A row is given the mean or median target of the leaf that it reaches, so predictions are piecewise constant and
    never leave the range of the training targets.

    Choose it for a model that can be read as rules, and that needs no scaling, imputation or encoding. A fully grown
    tree overfits, so tune `max_depth`, `min_samples_leaf` or `ccp_alpha`.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson", "friedman_mse"}, default="squared_error"
        The error that splits minimise.

        - "squared_error": the variance. A leaf predicts its mean.
        - "absolute_error": the mean distance from the median, which a leaf predicts. It resists outliers, and is
          slower.
        - "poisson": half the mean Poisson deviance, for counts and rates. A leaf predicts its mean. y must not be
          negative, nor all zero.
        - "friedman_mse": another name for "squared_error".
    splitter : {"best", "random"}, default="best"
        How the threshold of a feature is chosen. "best" tries every one. "random" draws one uniformly between the
        feature's extremes in the node. Either way, the best of the features' splits is taken.
    max_depth : int, default=None
        The largest number of splits between the root and a leaf. With None, nodes are split until they are pure or
        another limit stops them.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs in order to be split. A float is a fraction of the training rows, rounded up.
    min_samples_leaf : int or float, default=1
        The fewest rows that a split may leave on either side. A float is a fraction of the training rows, rounded up.
    min_weight_fraction_leaf : float, default=0.0
        The smallest fraction of the total weight, from 0 to 0.5, that a split may leave on either side. Without
        weights, each row weighs 1.
    max_features : int, float or {"sqrt", "log2"}, default=None
        How many features are drawn at random and searched at each node. A float is a fraction of the features, "sqrt"
        and "log2" are those functions of their number, and None is all of them. Each is rounded down, to at least 1. If
        none of the drawn features can be split, more are drawn until one can.
    random_state : int or RandomState, default=None
        The seed for drawing features and random thresholds, and for choosing among features whose splits are equally
        good. Such ties are common in small nodes, so pass an integer for a repeatable tree even with the default
        options.
    max_leaf_nodes : int, default=None
        The largest number of leaves. If it is given, the tree grows best first: the next split is always the one that
        lowers the impurity most.
    min_impurity_decrease : float, default=0.0
        The least by which a split must lower the tree's impurity. That decrease is the node's impurity less the
        weighted mean of its children's, times the node's fraction of the total weight.
    ccp_alpha : float, default=0.0
        The cost of a leaf in minimal cost-complexity pruning. The grown tree is pruned to the smallest subtree that
        minimises the weighted impurity of its leaves plus `ccp_alpha` times their number. 0 prunes nothing.
        `cost_complexity_pruning_path` lists the values at which the result changes.
    monotonic_cst : array-like of shape (n_features,), default=None
        For each feature: 1 if the prediction may only rise with it, -1 if it may only fall, and 0 for no constraint. It
        needs a single output. A categorical feature must have 0.
    categorical_features : "from_dtype" or array-like of str, int or bool, default=None
        The features that are split into two sets of categories, with no need for encoding. Give their names, their
        positions or a mask. "from_dtype" selects text columns and a table's categorical columns. Missing values form a
        category, and a category that a node never saw goes the same way as they do.
    max_bins : int, default=None
        If given, from 2 to 255: each numeric feature is cut at its quantiles into at most this many bins, and split
        only between them. This is an approximation, which Dask input requires. It cannot be combined with sparse X or
        `splitter="random"`. With None, every threshold is considered.

    Attributes
    ----------
    tree_ : Tree
        The fitted tree, as arrays indexed by node: `children_left`, `children_right`, `feature`, `threshold`,
        `missing_go_to_left`, `impurity`, `n_node_samples`, `weighted_n_node_samples` and `value`, which holds the
        node's prediction for each output. Node 0 is the root. See `help(model.tree_)`.
    categories_ : list of (ndarray or None), or None
        The sorted categories of each categorical feature, and None for each numeric one. It is None itself if no
        feature is categorical.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the total decrease in impurity.
    max_features_ : int
        The number of features that `max_features` stands for.
    n_outputs_ : int
        The number of columns of y.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    DecisionTreeClassifier : The same tree for class labels.
    export_text : Write the rules of a fitted tree as text.
    plot_tree : Draw a fitted tree.

    Notes
    -----
    Each column is sorted once and stays sorted through the splits, so a level of the tree typically costs O(n_samples *
    n_features). Columns of few distinct values are searched through exact histograms. All cores are used, and a seed
    gives the same tree on any processor and any number of threads.

    NaN in dense X goes to whichever side of a split scores better. At a node that saw none in training, it goes to the
    side with more rows. For one output, "squared_error" finds the best set of categories exactly, unless a limit on
    leaf size excludes it. So does "poisson" if no category has only zero targets. Otherwise the search is a heuristic.

    scikit-learn rounds X to float32, whereas float64 input keeps its precision here. The random draws differ too, so
    the same seed may break a tie differently. `max_bins` is an addition.

    A fit on a memory-mapped file holds the sorted or binned columns in memory, and prediction reads the file in blocks.
    With `max_bins`, a fit on Dask grows the tree level by level from histograms. It refuses
    `criterion="absolute_error"`, `splitter="random"`, `max_leaf_nodes`, `monotonic_cst`, `categorical_features` and
    sparse chunks. Predictions for Dask input are lazy.

    References
    ----------
    .. [1] L. Breiman, J. Friedman, R. Olshen and C. Stone, "Classification and Regression Trees", Wadsworth, 1984.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 50, 60])
    >>> model.predict([[0], [7]])
    array([11., 55.])
    >>> float(model.tree_.threshold[0])
    5.0
    """

    _criteria = {
        "squared_error": Criterion.SQUARED_ERROR,
        "friedman_mse": Criterion.SQUARED_ERROR,
        "absolute_error": Criterion.ABSOLUTE_ERROR,
        "poisson": Criterion.POISSON,
    }
    _constraints = {**_DecisionTree._constraints, "criterion": [one_of(*_criteria)]}
    _shared_parameters = ("max_depth", "min_samples_split", "ccp_alpha")

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        max_bins: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    def _target_encoder(self) -> TargetEncoder:
        return partial(encode_numeric_targets, is_poisson=self.criterion == "poisson")

    def _record_targets(self, class_counts: list[ClassCounts]) -> tuple[np.ndarray, list[np.ndarray]]:
        if self.criterion == "poisson" and not any(output.counts[1] for output in class_counts):
            raise ValueError(
                "y is not positive in any row. Sum of y is not strictly positive which is necessary for Poisson "
                "regression."
            )
        self.n_outputs_ = len(class_counts)
        return np.ones(len(class_counts), np.int64), []

    @row_by_row
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Predict the value of each row's leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The weighted mean of the leaf's training targets, or their median for "absolute_error".
        """
        leaves = self.apply(X)
        return self.tree_.value[leaves, 0 if self.n_outputs_ == 1 else slice(None), 0]
