"""Forests of extremely randomised trees: their parameters, and what they mean."""

from typing import Any

from ._forest_classifier import _ForestClassifier
from ._forest_regressor import _ForestRegressor


class ExtraTreesClassifier(_ForestClassifier):
    """Classify rows with a forest of extremely randomised trees.

    At each node, a tree draws some features and one threshold for each, and takes the best of those splits. The forest
    averages the trees' probabilities.

    Choose it where a random forest overfits noisy features, or for smoother predictions. Its trees are larger than a
    random forest's. It needs no scaling, imputation or encoding.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. More never overfit, but each costs time and memory.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits minimise: Gini impurity, or Shannon entropy in bits. "log_loss" is another name for
        "entropy".
    max_depth : int, default=None
        The largest number of splits between a root and a leaf. With None, trees grow until their leaves are pure or
        another limit stops them.
    min_samples_split : int or float, default=2
        The fewest distinct rows that a node needs in order to be split. A float is a fraction of the training rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf. A float is a fraction of the training rows. A larger value gives a smoother
        and smaller forest.
    min_weight_fraction_leaf : float, default=0.0
        The smallest fraction of a tree's total weight in a leaf, from 0 to 0.5.
    max_features : int, float or {"sqrt", "log2"}, default="sqrt"
        How many features are drawn and searched at each node. A float is a fraction of the features, "sqrt" and "log2"
        are those functions of their number, and None is all. Fewer make the trees less alike.
    max_leaf_nodes : int, default=None
        The largest number of leaves in a tree, which then grows by its best splits first.
    min_impurity_decrease : float, default=0.0
        The least by which a split must lower its tree's weighted impurity.
    bootstrap : bool, default=False
        Whether each tree is grown on rows drawn with replacement. Otherwise every tree takes all the rows.
    oob_score : bool or callable, default=False
        Whether to predict each training row from the trees that did not draw it, and score those predictions by
        accuracy. A callable replaces that score, and takes `(y_true, y_pred)`, as positions in `classes_`. It needs
        `bootstrap`.
    n_jobs : int, default=None
        The number of threads for fitting and predicting. None and -1 use all cores. It changes no result.
    random_state : int or RandomState, default=None
        The seed for drawing the rows, the features and the thresholds. Pass an integer for a repeatable forest.
    verbose : int, default=0
        If positive, a line is printed as each tree is begun.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that the forest has, and grows only those that a higher `n_estimators` adds.
    class_weight : dict, list of dict or {"balanced", "balanced_subsample"}, default=None
        A weight for each class, as `{label: weight}`, which multiplies `sample_weight`. Several outputs take a list
        with a dict for each. "balanced" gives every class the same total weight. "balanced_subsample" does so within
        each tree's rows, after they are drawn.
    ccp_alpha : float, default=0.0
        The cost of a leaf in minimal cost-complexity pruning, which is applied to each tree. 0 prunes nothing.
    max_samples : int or float, default=None
        How many rows `bootstrap` draws for each tree. A float is a fraction of the rows or, if they have weights, of
        the total weight. None is the number of rows.
    monotonic_cst : array-like of shape (n_features,), default=None
        For each feature: 1 if the probability of the second class may only rise with it, -1 if it may only fall, and 0
        for no constraint. It needs one output with two classes.
    categorical_features : "from_dtype" or array-like of str, int or bool, default=None
        The features that are split into two sets of categories, with no need for encoding. Give their names, their
        positions or a mask. "from_dtype" selects text columns and a table's categorical columns. An unseen category
        counts as missing.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The fitted trees, which are built from a packed form when this is first read. Their classes are positions in
        `classes_`.
    estimator_ : DecisionTreeClassifier
        An unfitted tree of the kind that was grown.
    estimators_samples_ : list of ndarray
        The positions of the rows that each tree was grown on.
    classes_ : ndarray of shape (n_classes,), or list of ndarray
        The sorted class labels. Several outputs have an array each.
    n_classes_ : int or list of int
        The number of classes, for each output if there are several.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in impurity, averaged over the trees.
    oob_score_ : float
        The score of the out-of-bag predictions. It exists only with `oob_score`.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes) or (n_samples, n_classes, n_outputs)
        The out-of-bag probabilities of each training row, or zeros if every tree drew it. It exists only with
        `oob_score`.
    categories_ : list of (ndarray or None), or None
        The sorted categories of each categorical feature, and None for each numeric one. It is None itself if no
        feature is categorical.
    n_outputs_ : int
        The number of columns of y.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    RandomForestClassifier : A forest that searches for the best thresholds.
    ExtraTreesRegressor : The same forest for numeric targets.
    fastml.tree.DecisionTreeClassifier : A single tree, which can be read as rules.

    Notes
    -----
    A seed gives the same forest and the same predictions on any processor and any number of threads. Prediction walks
    trees that are packed in 16 bytes a node, and a fit whose trees would not fit in memory stops after the first few.

    A seed draws the rows that it does in scikit-learn, but other features and thresholds. scikit-learn rounds X to
    float32, whereas float64 input keeps its precision here. `categorical_features` is an addition.

    References
    ----------
    .. [1] P. Geurts, D. Ernst and L. Wehenkel, "Extremely randomized trees", Machine Learning 63(1), 2006.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.ensemble import ExtraTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ExtraTreesClassifier(30, random_state=0).fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2], [6.9, 3.1, 5.8, 2.2]])
    array([0, 2])
    """

    _splitter = "random"
    _shared_parameters = ("n_estimators", "max_depth")
    max_bins = None  # bins would limit thresholds that are drawn at random

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features


class ExtraTreesRegressor(_ForestRegressor):
    """Predict numbers with a forest of extremely randomised trees.

    At each node, a tree draws some features and one threshold for each, and takes the best of those splits. The forest
    averages the trees' predictions.

    Choose it where a random forest overfits noisy features, or for smoother predictions. Its trees are larger than a
    random forest's. It needs no scaling, imputation or encoding. It never predicts beyond the range of the training
    targets.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. More never overfit, but each costs time and memory.
    criterion : {"squared_error", "absolute_error", "poisson", "friedman_mse"}, default="squared_error"
        The error that splits minimise. With "squared_error", or its other name "friedman_mse", a leaf predicts its
        mean. With "absolute_error" it predicts its median, which resists outliers and is slower. "poisson" is the
        Poisson deviance, for counts and rates that are not negative.
    max_depth : int, default=None
        The largest number of splits between a root and a leaf. With None, trees grow until their leaves are pure or
        another limit stops them.
    min_samples_split : int or float, default=2
        The fewest distinct rows that a node needs in order to be split. A float is a fraction of the training rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf. A float is a fraction of the training rows. A larger value gives a smoother
        and smaller forest.
    min_weight_fraction_leaf : float, default=0.0
        The smallest fraction of a tree's total weight in a leaf, from 0 to 0.5.
    max_features : int, float or {"sqrt", "log2"}, default=1.0
        How many features are drawn and searched at each node. A float is a fraction of the features, "sqrt" and "log2"
        are those functions of their number, and None is all. Fewer make the trees less alike.
    max_leaf_nodes : int, default=None
        The largest number of leaves in a tree, which then grows by its best splits first.
    min_impurity_decrease : float, default=0.0
        The least by which a split must lower its tree's weighted impurity.
    bootstrap : bool, default=False
        Whether each tree is grown on rows drawn with replacement. Otherwise every tree takes all the rows.
    oob_score : bool or callable, default=False
        Whether to predict each training row from the trees that did not draw it, and score those predictions by R². A
        callable replaces that score, and takes `(y_true, y_pred)`. It needs `bootstrap`.
    n_jobs : int, default=None
        The number of threads for fitting and predicting. None and -1 use all cores. It changes no result.
    random_state : int or RandomState, default=None
        The seed for drawing the rows, the features and the thresholds. Pass an integer for a repeatable forest.
    verbose : int, default=0
        If positive, a line is printed as each tree is begun.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that the forest has, and grows only those that a higher `n_estimators` adds.
    ccp_alpha : float, default=0.0
        The cost of a leaf in minimal cost-complexity pruning, which is applied to each tree. 0 prunes nothing.
    max_samples : int or float, default=None
        How many rows `bootstrap` draws for each tree. A float is a fraction of the rows or, if they have weights, of
        the total weight. None is the number of rows.
    monotonic_cst : array-like of shape (n_features,), default=None
        For each feature: 1 if the prediction may only rise with it, -1 if it may only fall, and 0 for no constraint. It
        needs one output.
    categorical_features : "from_dtype" or array-like of str, int or bool, default=None
        The features that are split into two sets of categories, with no need for encoding. Give their names, their
        positions or a mask. "from_dtype" selects text columns and a table's categorical columns. An unseen category
        counts as missing.
    keep_targets : bool, default=False
        Whether to remember which training targets fall in each leaf, for `predict_quantiles` and `predict_interval`. It
        needs one output, and takes about 4 bytes for each row and each node of each tree.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted trees, which are built from a packed form when this is first read.
    estimator_ : DecisionTreeRegressor
        An unfitted tree of the kind that was grown.
    estimators_samples_ : list of ndarray
        The positions of the rows that each tree was grown on.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in impurity, averaged over the trees.
    oob_score_ : float
        The score of the out-of-bag predictions. It exists only with `oob_score`.
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The out-of-bag prediction for each training row, or 0 if every tree drew it. It exists only with `oob_score`.
    categories_ : list of (ndarray or None), or None
        The sorted categories of each categorical feature, and None for each numeric one. It is None itself if no
        feature is categorical.
    n_outputs_ : int
        The number of columns of y.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    RandomForestRegressor : A forest that searches for the best thresholds.
    ExtraTreesClassifier : The same forest for class labels.
    fastml.tree.DecisionTreeRegressor : A single tree, which can be read as rules.

    Notes
    -----
    A seed gives the same forest and the same predictions on any processor and any number of threads. Prediction walks
    trees that are packed in 16 bytes a node, and a fit whose trees would not fit in memory stops after the first few.

    A seed draws the rows that it does in scikit-learn, but other features and thresholds. scikit-learn rounds X to
    float32, whereas float64 input keeps its precision here. `categorical_features` and `keep_targets` are additions.

    References
    ----------
    .. [1] P. Geurts, D. Ernst and L. Wehenkel, "Extremely randomized trees", Machine Learning 63(1), 2006.
    .. [2] N. Meinshausen, "Quantile regression forests", Journal of Machine Learning Research 7, 2006.

    Examples
    --------
    >>> from fastml.ensemble import ExtraTreesRegressor
    >>> X, y = [[x] for x in range(400)], [x % 5 + 100 * (x >= 200) for x in range(400)]
    >>> model = ExtraTreesRegressor(30, min_samples_leaf=10, keep_targets=True, random_state=0).fit(X, y)
    >>> model.predict_interval([[20], [370]], coverage=0.8)
    array([[  0.,   4.],
           [100., 104.]])
    """

    _splitter = "random"
    _shared_parameters = ("n_estimators", "max_depth")
    max_bins = None  # bins would limit thresholds that are drawn at random

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        keep_targets: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.keep_targets = keep_targets
