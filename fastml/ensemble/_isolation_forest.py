"""The isolation forest."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.row_by_row import row_by_row
from .._core.parallel.blocks import map_blocks
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, check_weights
from .._core.validation.constraints import BOOL, N_JOBS, SEED, integer, is_integer, one_of, random_state_from, real
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._core.warn import warn
from ..tree import DecisionTreeRegressor
from ..tree._base import _fraction
from ._estimators import _PackedEnsemble
from ._forest_limits import BYTES_PER_TREE, ForestSize, check_warm_start
from ._isolation_trees import Sampling, average_path_length, grow_tree, with_path_lengths
from ._packed_trees import CompactTree, PackedTrees, compact_tree
from ._predictor import Predictor

_AUTO_ROWS = 256
_AUTO_OFFSET = -0.5  # the score of a row whose paths have the expected length
_MIN_ROWS_TO_SHARE = 2048  # a smaller tree holds the GIL for most of its time


class _Scorer(NamedTuple):
    """The predictor of the path lengths, and what it was made from."""

    trees: PackedTrees
    features: list[int]  # the ids of the arrays in `estimators_features_`
    kept: list[np.ndarray]  # keeps those ids in use
    predictor: Predictor


class IsolationForest(_PackedEnsemble):
    """Find outliers with an isolation forest.

    Each tree cuts a small sample of the rows by random features at random thresholds. An unusual row is cut off from
    the others after few splits, so the mean length of its paths through the trees is short.

    Choose it for a large table: its time is linear in the rows, and the features need no scaling. It finds rows that
    lie apart from the rest, but not those that are unusual only beside a dense cluster.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        How many rows are drawn for each tree, up to all of them. A float is a fraction of the rows, and "auto" is 256.
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers, above 0 and up to 0.5. With "auto", an outlier is a row whose
        paths are shorter than those expected of a random row.
    max_features : int or float, default=1.0
        How many features are drawn for each tree. A float is a fraction of the features.
    bootstrap : bool, default=False
        Whether the rows are drawn with replacement.
    n_jobs : int, default=None
        The number of threads for fitting and scoring. None and -1 use all cores. It changes no result.
    random_state : int or RandomState, default=None
        The seed for drawing the rows, the features and the thresholds. Pass an integer for a repeatable forest.
    verbose : int, default=0
        If positive, a line is printed as each tree is begun.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that the forest has, and grows only those that a higher `n_estimators` adds.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted trees, which are built from a packed form when this is first read. Each takes the columns of X that
        `estimators_features_` lists for it. Their targets are random numbers, which affect no split.
    estimator_ : DecisionTreeRegressor
        An unfitted tree of the kind that was grown.
    estimators_features_ : list of ndarray
        The positions of the features that each tree was grown on, as read-only arrays.
    estimators_samples_ : list of ndarray
        The positions of the rows that each tree was grown on.
    max_samples_ : int
        The number of rows that were drawn for each tree.
    offset_ : float
        The score below which a row is an outlier. It is -0.5 if `contamination` is "auto".
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    fastml.neighbors.LocalOutlierFactor : Compares the density around a row with that around its neighbours.

    Notes
    -----
    A seed gives the same trees on any processor and any number of threads, for dense and sparse X alike. It draws the
    rows and each tree's features that it does in scikit-learn, but other splits. scikit-learn rounds X to float32,
    whereas float64 input keeps its precision here.

    References
    ----------
    .. [1] F. T. Liu, K. M. Ting and Z.-H. Zhou, "Isolation forest", IEEE International Conference on Data Mining, 2008.

    Examples
    --------
    >>> from fastml.ensemble import IsolationForest
    >>> X = [[x % 7, x % 5] for x in range(35)] + [[40, 2]]
    >>> model = IsolationForest(contamination=0.02, random_state=0).fit(X)
    >>> model.predict([[3, 2], [50, 0]])
    array([ 1, -1])
    """

    _constraints = {
        "n_estimators": [integer(1)],
        "max_samples": [one_of("auto"), integer(1), _fraction("(]")],
        "contamination": [one_of("auto"), real(0, 0.5, "(]")],
        "max_features": [integer(1), _fraction("(]")],
        "bootstrap": [BOOL],
        "n_jobs": N_JOBS,
        "random_state": SEED,
        "verbose": [integer(0), BOOL],
        "warm_start": [BOOL],
    }
    _unsaved = (*_PackedEnsemble._unsaved, "_scorer")
    estimator_params: ClassVar[tuple[str, ...]] = ()

    estimators_features_: list[np.ndarray]
    max_samples_: int
    offset_: float

    _n_samples: int
    _sample_weight: np.ndarray | None
    _seeds: np.ndarray  # from which each tree's rows are drawn again
    _scorer: _Scorer | None = None

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: str | float = "auto",
        contamination: str | float = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start

    def _traits(self) -> Traits:
        return super()._traits()._replace(kind="outlier_detector", sparse=True, allow_nan=True)

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees or, with `warm_start`, those that the forest lacks.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Dense X may hold NaN. Dask input is refused.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row, in proportion to which it is drawn. None weights all rows equally.

        Returns
        -------
        self
            The fitted estimator.
        """
        before = snapshot(self) if self.warm_start and self._has_trees() else None
        n_kept = 0 if before is None else len(before)
        check_warm_start(self.n_estimators, n_kept)
        refuse_dask(X, "X")
        finite: Any = True if is_sparse(X) else "allow-nan"
        matrix = self._training_matrix(X, finite=finite, compact=True, n_jobs=self.n_jobs)
        self._n_samples, weights = matrix.shape[0], check_weights(sample_weight, matrix.shape[0])
        self._sample_weight = None if weights is None else weights.copy()
        self.max_samples_ = self._count_rows()
        n_features = self._count_features()
        if before is not None and (before.n_features_in_, before._n_tree_features) != (matrix.shape[1], n_features):
            raise ValueError(
                "With warm_start, the new trees must agree with the old in n_features_in_ and max_features. Pass data "
                "and parameters like the first, or fit without warm_start."
            )
        n_bytes = self.n_estimators * (BYTES_PER_TREE + 8 * n_features * (n_features < self.n_features_in_))
        require_memory(n_bytes, f"{self.n_estimators:,} trees", "Lower n_estimators.")

        targets = random_state_from(self.random_state).random_sample((self._n_samples,))
        seeds = random_state_from(self.random_state).randint(2**31 - 1, size=self.n_estimators)[n_kept:]
        trees, features = self._grow(matrix, targets, self._sampling(n_features), seeds.tolist())
        template = snapshot(self.estimator_, n_features_in_=n_features, n_outputs_=1, max_features_=1, categories_=None)
        self._extend_trees(before, trees, [snapshot(template, random_state=seed) for seed in seeds.tolist()])
        self._seeds = seeds if before is None else np.concatenate([before._seeds, seeds])
        self.estimators_features_ = features if before is None else [*before.estimators_features_, *features]
        self._restore()
        self._predictor()  # so that scoring changes no attribute
        if isinstance(self.contamination, str):
            self.offset_ = _AUTO_OFFSET
        else:
            self.offset_ = np.percentile(self._scores(matrix), 100 * float(self.contamination))
        return self

    def _restore(self) -> None:
        """Make the features read-only, since `_predictor` would not see an edit in place."""
        for features in vars(self).get("estimators_features_", ()):
            features.flags.writeable = False

    def _count_rows(self) -> int:
        wanted, n_rows = self.max_samples, self._n_samples
        if not (isinstance(wanted, str) or is_integer(wanted)):
            wanted = max(int(wanted * n_rows), 1)
        elif not isinstance(wanted, str) and wanted > n_rows:
            warn(
                f"max_samples ({wanted}) is greater than the total number of samples ({n_rows}). max_samples will be "
                "set to n_samples for estimation."
            )
        if self._sample_weight is not None and not self.bootstrap:
            n_rows = int(np.count_nonzero(self._sample_weight / self._sample_weight.sum()))
        return int(min(_AUTO_ROWS if isinstance(wanted, str) else wanted, n_rows))

    def _count_features(self) -> int:
        wanted = self.max_features if is_integer(self.max_features) else self.max_features * self.n_features_in_
        if wanted > self.n_features_in_:
            raise ValueError(f"max_features must be <= n_features, which is {self.n_features_in_}. Got {wanted}.")
        return max(int(wanted), 1)

    @property
    def _n_tree_features(self) -> int:
        return self._packed_trees().predictor.n_features

    def _sampling(self, n_features: int) -> Sampling:
        shares = None if self._sample_weight is None else self._sample_weight / self._sample_weight.sum()
        return Sampling(self.n_features_in_, n_features, self._n_samples, self.max_samples_, self.bootstrap, shares)

    def _grow(
        self, X: Matrix, targets: np.ndarray, sampling: Sampling, seeds: list[int]
    ) -> tuple[list[CompactTree], list[np.ndarray]]:
        """Return a tree for each seed, and the features of each."""
        every_feature, max_depth = np.arange(self.n_features_in_), self.estimator_.max_depth
        size = ForestSize(len(seeds), 0, "Lower max_samples or n_estimators.")

        def grow(number: int) -> tuple[CompactTree, np.ndarray]:
            if self.verbose:
                print(f"building tree {number + 1} of {len(seeds)}\n", end="")  # one write, so threads do not mix
            drawn, rows = sampling.draw(seeds[number])
            features = every_feature if drawn is None else drawn.copy()
            tree = compact_tree(grow_tree(X, targets, rows, features, max_depth, seeds[number]))
            size.add(tree, tree.nbytes + tree.packed.nbytes + BYTES_PER_TREE)
            return tree, features

        work = self.max_samples_ if sampling.shares is None else self._n_samples
        n_jobs = self.n_jobs if work >= _MIN_ROWS_TO_SHARE else 1
        grown = map_blocks(grow, range(len(seeds)), n_jobs, "Growing trees")
        return [tree for tree, _ in grown], [features for _, features in grown]

    def _predictor(self) -> Predictor:
        """Return the predictor of the path lengths, which is made again if the lists of trees or features change."""
        trees, features, scorer = self._packed_trees(), list(self.estimators_features_), self._scorer
        if scorer is None or scorer.trees is not trees or scorer.features != list(map(id, features)):
            shapes = [np.shape(each) for each in features[: len(trees)]]
            self._require_consistent("estimators_features_", shapes == [(self._n_tree_features,)] * len(trees))
            pairs = zip(trees.trees, features, strict=False)
            predictor = Predictor(with_path_lengths(tree, own, self.n_features_in_) for tree, own in pairs)
            self._scorer = scorer = _Scorer(trees, list(map(id, features)), features, predictor)
        return scorer.predictor

    def _scores(self, X: Matrix) -> np.ndarray:
        predictor = self._predictor()
        expected = predictor.n_trees * float(average_path_length(np.array(self.max_samples_)))
        if not (predictor.max_depth and expected):  # no row stands out, however the sum of the lengths would round
            return np.full(X.shape[0], _AUTO_OFFSET)

        def to_scores(lengths: np.ndarray) -> None:
            np.negative(np.power(2.0, np.divide(lengths, -expected, out=lengths), out=lengths), out=lengths)

        return predictor.predict(X, link=to_scores, n_jobs=self.n_jobs)[:, 0]

    @row_by_row
    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's score, which is minus the paper's anomaly score.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. They may hold NaN and infinity. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            Scores between -1 and 0. A row with paths of the expected length has -0.5, and an unusual one less.
        """
        return self._scores(self._query_matrix(X, finite=False, compact=True, convert=False))

    @row_by_row
    def decision_function(self, X: Any) -> np.ndarray:
        """Return each row's score less `offset_`, which is negative for an outlier.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The shifted scores.
        """
        return self.score_samples(X) - self.offset_

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Tell whether each row is an outlier.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None, **kwargs: Any) -> np.ndarray:
        """Fit the forest, and find the outliers among the same rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Dense X may hold NaN. Dask input is refused.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        **kwargs : dict
            Passed to `fit`, which takes `sample_weight`.

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for any other row.
        """
        return self.fit(X, **kwargs).predict(X)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree of the kind that the forest has grown.

        Returns
        -------
        DecisionTreeRegressor
            A tree that cuts one random feature at a random threshold, to the base-2 logarithm of `max_samples_`.
        """
        check_fitted(self)
        return DecisionTreeRegressor(
            splitter="random",
            max_depth=max(self.max_samples_ - 1, 1).bit_length(),
            max_features=1,
            random_state=self.random_state,
        )

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each tree was grown on. They are drawn again from its seed each time that this is read.

        Returns
        -------
        list of ndarray
            For each tree, the positions of its rows in the training set.
        """
        check_fitted(self)
        n_bytes = 8 * len(self._seeds) * self.max_samples_
        require_memory(n_bytes, "The samples of all the trees", "Lower max_samples or n_estimators.")
        sampling = self._sampling(self._n_tree_features)
        return [sampling.draw(seed)[1].copy() for seed in self._seeds.tolist()]
