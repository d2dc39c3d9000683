"""The classification tree."""

from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import stack_columns
from .._core.validation.class_weights import weights_by_class
from .._core.validation.constraints import NONE, instance_of, one_of
from .._kernels.tree.targets import Criterion
from ..base import ClassifierMixin
from ._base import _DecisionTree
from ._targets import Census, Reader, read_labels


class DecisionTreeClassifier(ClassifierMixin, _DecisionTree):
    """Splits the rows again and again, each time where the classes' impurity falls most.

    Without `max_bins`, every threshold is considered, in up to float64's precision. Dense X may hold NaN, which goes to
    the better side.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The last two are the same.
    splitter : {"best", "random"}, default="best"
        "random" draws one threshold for each column, evenly between its extremes in the node, and takes the best.
    max_depth : int, default=None
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split. A float is a share of all the rows.
    min_samples_leaf : int or float, default=1
    min_weight_fraction_leaf : float, default=0.0
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        Columns drawn at each node. If none of them can be split, more are drawn.
    random_state : int or RandomState, default=None
        With a node's place in the tree, it decides the draw and chooses among equally good columns.
    max_leaf_nodes : int, default=None
        If given, the best split anywhere in the tree is made first.
    min_impurity_decrease : float, default=0.0
        What a split must take off the whole tree's weighted impurity.
    class_weight : dict, list of dict or "balanced", default=None
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning.
    monotonic_cst : array-like of shape (n_features,), default=None
        1 where the prediction may only rise with a column, -1 where it may only fall, and otherwise 0. For one output;
        of two classes, it holds for the second's probability.
    categorical_features : "from_dtype", or a list of names, positions or booleans, default=None
        Columns that are split by sets of categories. "from_dtype" takes text and a table's categorical types. An
        unseen category goes the way of missing values.
    max_bins : int from 2 to 255, default=None
        If given, each numeric column is cut into at most so many bins at its quantiles, and split only between them.
        This is an approximation. Dask input needs it.

    Attributes
    ----------
    classes_, n_classes_
        With several outputs, one for each.
    tree_
        Plain arrays by node: `children_left`, `children_right`, `feature`, `threshold`, `missing_go_to_left`,
        `impurity`, `n_node_samples`, `weighted_n_node_samples` and `value`.
    categories_ : list or None
        Each categorical column's values, and None for a numeric one.
    feature_importances_, max_features_, n_outputs_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[4.9], [5.1]]).tolist()
    ['low', 'high']
    """

    _criteria = {"gini": Criterion.GINI, "entropy": Criterion.ENTROPY, "log_loss": Criterion.ENTROPY}
    _constraints = {
        **_DecisionTree._constraints,
        "criterion": [one_of(*_criteria)],
        "class_weight": [instance_of(dict), instance_of(list), one_of("balanced"), NONE],
    }
    _shared_parameters = ("max_depth", "min_samples_split", "ccp_alpha")

    classes_: Any
    n_classes_: Any

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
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
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    def _reader(self) -> Reader:
        return read_labels

    def _learn_targets(self, census: Census) -> tuple[np.ndarray, list[np.ndarray]]:
        classes = [own for own, _ in census]
        n_classes = np.array(list(map(len, classes)))
        self.classes_, self.n_classes_ = (classes, n_classes) if len(classes) > 1 else (classes[0], n_classes[0])
        if self.class_weight is None:
            return n_classes, []
        outputs = zip(self._class_weights(len(classes)), census, strict=True)
        return n_classes, [
            weights_by_class(given, own, np.arange(len(own)), counts) for given, (own, counts) in outputs
        ]

    def _class_weights(self, n_outputs: int) -> list[Any]:
        given = self.class_weight
        if isinstance(given, str) or (n_outputs == 1 and isinstance(given, dict)):
            return [given] * n_outputs
        if isinstance(given, dict) or not all(isinstance(item, dict) for item in given):
            raise ValueError("For multi-output, class_weight should be a list of dicts, or the string 'balanced'.")
        if len(given) != n_outputs:
            raise ValueError(
                "For multi-output, number of elements in class_weight should match number of outputs. Got "
                f"{len(given)} element(s) while having {n_outputs} outputs."
            )
        return given

    @row_by_row
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The heaviest class in each row's leaf. A tie goes to the first."""
        leaves, value = self.apply(X), self.tree_.value
        winners = value.argmax(axis=2)[leaves] if len(leaves) > len(value) else value[leaves].argmax(axis=2)
        if self.n_outputs_ == 1:
            return self.classes_[winners[:, 0]]
        return stack_columns([classes[codes] for classes, codes in zip(self.classes_, winners.T, strict=True)])

    @row_by_row
    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Each class's share of the weight in each row's leaf. Several outputs give a list."""
        leaves, value = self.apply(X), self.tree_.value
        shares = [value[leaves, output, :count] for output, count in enumerate(self.tree_.n_classes)]
        return shares[0] if self.n_outputs_ == 1 else shares

    @row_by_row
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else list(map(np.log, shares))
