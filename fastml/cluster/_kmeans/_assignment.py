"""The assignment step: each row's nearest centre, exactly as a neighbour search among the centres would find it.

A kernel screens the rows in low precision, and labels those for which its error bounds prove the answer. The few that
it leaves undecided go to the exact search.
"""

import math
from functools import cached_property

import numpy as np

from ..._core.data.dataset import local_dataset
from ..._core.data.summation import pass_blocks, values_per_row
from ..._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans, thread_spans
from ..._core.validation.arrays import FLOAT64, Matrix, check_finite
from ..._core.validation.sparse import assemble
from ..._distances import Index, index_for, nearest, table
from ..._distances.centres import squared_norms_without
from ..._distances.screen import sum_error
from ..._kernels.distances import exact
from ..._kernels.distances.collect import Table
from ..._kernels.kmeans.assign_hamerly import HamerlyAssigner
from ..._kernels.kmeans.assign_sparse import PADDING, SparseAssigner, add_squares, to_bfloat16
from ..._kernels.kmeans.assign_yinyang import LANES, YinyangAssigner
from ..._kernels.kmeans.centres import Centres
from ._points import Points, feature_blocks
from ._screens import Screens

AssignmentState = dict[str, np.ndarray | None]

_UNDECIDED = -1  # the kernels' label for a row that needs the exact search
_CENTRES_NAME = "cluster_centers_"
_BLOCKS_PER_THREAD = 3
_TERMS_PER_CALL = 1 << 31  # between two checks for Ctrl-C
_VALUES_PER_EXACT_SEARCH = 1 << 16  # of undecided rows, which are copied for it
_MIN_SCREENED_TERMS = 1 << 15  # with fewer, setting up a screen costs more than the exact search
_FEW_ROWS_PER_CENTRE = 2  # up to here a neighbour search is quicker, since it need not copy the centres
_MAX_UNSCREENED_ROWS = 48  # and up to here, encoding the centres for a screen costs more than it saves
_MAX_UNROUNDED_CENTRES = 24  # which sparse rows read as quickly in float64
_MIN_YINYANG_CENTRES = 48
_MIN_YINYANG_TERMS = 8000  # k (n_features + 6); the two dense kernels are equally quick from 6,000 to 10,000
_OTHER_ROW_BYTES = 28  # labels, their copies, an upper bound, a rounded row's bias and a distance
_WORDS_PER_GROUP = 200  # in each lane; keeping a bound costs about 50 cycles a row, and 128 to 256 are equally quick


def assignment_for(points: Points, k: int, screens: Screens | None = None) -> "Assignment":
    """Return the quickest assignment for these rows. A fit, which assigns them many times, passes its `screens`."""
    if k == 1:
        return _OnlyCentreAssignment(points, k)
    if not points.is_dense:
        return _SparseAssignment(points, k)
    if points.X.size * k < _MIN_SCREENED_TERMS:
        return _SmallAssignment(points, k)
    has_many_centres = k >= _MIN_YINYANG_CENTRES and k * (points.n_features + 6) >= _MIN_YINYANG_TERMS
    if screens and has_many_centres:
        return _YinyangAssignment(points, k, screens)
    return _HamerlyAssignment(points, k, screens or Screens(points, may_copy=False))


def nearest_centres(points: Points, centres: np.ndarray) -> np.ndarray:
    """Return the index of each row's nearest centre, or raise an error if a centre is not finite.

    The centres may have either float type, and any layout. For few rows, passes over them are most of the cost.
    """
    k = len(centres)
    if not points.is_dense and 0 < points.X.size < points.n_features:
        assignment: Assignment = _FewFeaturesAssignment(points, k)
    else:
        check_finite(centres, _CENTRES_NAME)
        if points.is_dense and points.n_rows <= max(_FEW_ROWS_PER_CENTRE * k, _MAX_UNSCREENED_ROWS):
            index = index_for(centres, points.metric)
            if points.n_rows <= _MAX_UNSCREENED_ROWS:
                return table(index, points.X, FLOAT64, None).argmin(axis=1).astype(np.int32)
            return nearest(index, points.X, 1, None)[1][:, 0].astype(np.int32)
        assignment = assignment_for(points, k)
        centres = points.in_centre_layout(centres, copy=False)
    assignment.set_centres(centres)
    return assignment.assign_all()


class Assignment:
    """The rows' labels. Call `set_centres`, and then `assign` for blocks of rows, from any thread.

    This base class has no screen, so it searches exactly for every row.
    """

    _state_names: tuple[str, ...] = ("labels",)

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k, self.metric = points, k, points.metric
        self.labels = np.zeros(points.n_rows, np.int32)
        row_values = values_per_row(points.X)
        self.step = max(int(_TERMS_PER_CALL / (k * (row_values + 4))), 1)
        self.exact_step = math.ceil(_VALUES_PER_EXACT_SEARCH / row_values)

    def set_centres(self, centres: np.ndarray, drifts: np.ndarray | None = None) -> None:
        """Prepare for new centres. `drifts` bounds each one's move since the last call, and None resets the bounds."""
        self.centres = centres
        vars(self).pop("_index", None)

    def set_points(self, points: Points) -> None:
        """Take as many other rows of the same data, and keep the screen's settings. Then call `set_centres` anew."""
        self.points = points

    def reset_bounds(self, rows: np.ndarray) -> None:
        """Discard what is known of these rows' distances, because their labels were set from outside."""

    def state(self) -> AssignmentState:
        """Return the labels and bounds, uncopied, from which another assignment of the same rows can `resume`."""
        return {name: getattr(self, name) for name in self._state_names}

    def resume(self, state: AssignmentState) -> None:
        vars(self).update(state)

    def assign_all(self) -> np.ndarray:
        """Label every row, in parallel, and return the labels."""
        map_blocks(self.assign, self._blocks, label="Assigning")
        return self.labels

    @cached_property
    def _blocks(self) -> list[slice]:
        """No label depends on them, so they may follow the number of threads."""
        blocks = pass_blocks(self.points.X, cost=max(self.k // 16, 4 if self.points.is_dense else 16))
        n_threads = available_threads(None)
        n_wanted = _BLOCKS_PER_THREAD * n_threads
        size = max(blocks[0].stop, min(-(-self.points.n_rows // n_wanted), pass_blocks(self.points.X)[0].stop))
        return thread_spans(self.points.n_rows, -(-self.points.n_rows // size), n_threads)

    def assign(self, rows: slice) -> None:
        """Label one block of rows."""
        n_undecided = 0
        for start in range(rows.start, rows.stop, self.step):
            checkpoint()
            n_undecided += self._screen(slice(start, min(start + self.step, rows.stop)))
        if n_undecided:
            undecided = rows.start + np.flatnonzero(self.labels[rows] == _UNDECIDED)
            for part in (undecided[span] for span in spans(len(undecided), self.exact_step)):
                self.labels[part] = nearest(self._index, self.points.take(part), 1, None)[1][:, 0]

    def _screen(self, rows: slice) -> int:
        """Label the rows whose nearest centre can be proven cheaply. Mark the others as undecided, and count them."""
        self.labels[rows] = _UNDECIDED
        return rows.stop - rows.start

    @cached_property
    def _index(self) -> Index:
        return index_for(self._centres_to_index(), self.metric)

    def _centres_to_index(self) -> Matrix:
        return self.centres


class _OnlyCentreAssignment(Assignment):
    def assign(self, rows: slice) -> None:
        """Every label is 0 from the start."""


class _SmallAssignment(Assignment):
    """Measures every pair of a row and a centre in one call, where there are too few to repay anything else."""

    def assign(self, rows: slice) -> None:
        distances = np.empty((rows.stop - rows.start, self.k))
        exact.scan(self.metric, self.points.dense_block(rows), self.centres, 0, self.k, Table(distances))
        self.labels[rows] = distances.argmin(axis=1)

    def assign_all(self) -> np.ndarray:
        self.assign(slice(0, self.points.n_rows))
        return self.labels


class _SparseAssignment(Assignment):
    """Screens sparse rows, by bfloat16 if the centres are many. Bounds would prove little in so many dimensions."""

    def __init__(self, points: Points, k: int, screened: Points | None = None) -> None:
        super().__init__(points, k)
        self.screened_X, self.dominant = (screened or points).X, (screened or points).dominant
        self.rounded: np.ndarray | None = None
        if k > _MAX_UNROUNDED_CENTRES or len(self.dominant):
            self.rounded = np.zeros(self.screened_X.shape[1] * k + PADDING, np.uint16)

    def set_points(self, points: Points) -> None:
        self.points, self.screened_X = points, points.X

    def set_centres(self, centres: np.ndarray, drifts: np.ndarray | None = None) -> None:
        super().set_centres(centres)
        with np.errstate(all="ignore"):
            by_feature, squared_norms = self._round_centres(centres)
            squared_norms[squared_norms > 1e70] = np.nan  # too large for float32; NaN keeps it from being ruled out
            if self.points.spherical:
                biases, factors = np.full(self.k, 0.5), np.where(squared_norms > 1e-30, squared_norms**-0.5, np.nan)
            else:
                biases, factors = squared_norms / 2, np.ones(self.k)
        self.assigner = SparseAssigner(
            by_feature, self.rounded, biases, factors, self.dominant, self.points.n_features, self.points.spherical
        )

    def _round_centres(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fill `rounded`. Return the centres by feature, and their squared norms without the dominant features."""
        by_feature = np.ascontiguousarray(centres.T, np.float64)
        rounded = None if self.rounded is None else self.rounded[:-PADDING].reshape(by_feature.shape)

        def round_block(features: slice) -> np.ndarray:
            add_squares(by_feature[features], squares := np.zeros(self.k))
            if rounded is not None:
                to_bfloat16(by_feature[features], rounded[features])
            return squares

        squared_norms = np.sum(map_blocks(round_block, feature_blocks(centres)), axis=0)
        return by_feature, squared_norms_without(centres, self.dominant) if len(self.dominant) else squared_norms

    def _screen(self, rows: slice) -> int:
        return self.assigner.assign(self.screened_X, rows.start, self.labels[rows])

    def _centres_to_index(self) -> Matrix:
        """Return the centres as a sparse matrix, since most ties come at the start, when centres are single rows."""
        from scipy.sparse import csr_matrix

        features, clusters = np.divmod(np.flatnonzero(self.centres.T != 0), self.k)  # ten times as quick as SciPy's own
        return csr_matrix((self.centres[clusters, features], (clusters, features)), self.centres.shape)


class _FewFeaturesAssignment(_SparseAssignment):
    """For a few sparse rows. Beyond the centres' norms, it reads only the features that those rows store."""

    def __init__(self, points: Points, k: int) -> None:
        X = points.X
        assert not isinstance(X, np.ndarray)
        self.features, columns = np.unique(X.indices, return_inverse=True)
        shape = points.n_rows, len(self.features)
        narrowed = assemble(type(X), shape, X.indptr, columns.astype(X.indptr.dtype), X.data)
        super().__init__(points, k, Points(narrowed, None, points.spherical))

    def _round_centres(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_feature, _ = super()._round_centres(centres.take(self.features, axis=1))
        squared_norms = squared_norms_without(centres, self.features[self.dominant])
        if not (np.isfinite(squared_norms).all() and np.isfinite(by_feature).all()):
            check_finite(centres, _CENTRES_NAME)
        return by_feature, squared_norms


class _HamerlyAssignment(Assignment):
    """Screens dense rows, and skips those whose bounds prove their label. See _kernels/kmeans/bounds.pxd."""

    _state_names = ("labels", "upper", "lower", "order")

    def __init__(self, points: Points, k: int, screens: Screens, n_groups: int = 1) -> None:
        super().__init__(points, k)
        self.screens = screens
        self.upper = np.empty(points.n_rows, np.float32)
        self.lower = np.empty((points.n_rows, n_groups), np.float32)
        self.order: np.ndarray | None = None  # of the centres in their panels; None while the bounds are invalid
        self.kernels: tuple[Centres, HamerlyAssigner | YinyangAssigner] | None = None

    def set_centres(self, centres: np.ndarray, drifts: np.ndarray | None = None) -> None:
        super().set_centres(centres)
        if self.screens.encoding is None:
            return
        if drifts is None or self.order is None:
            drifts, self.order, self.kernels = None, self._centre_order(), None
            self.reset_bounds(slice(None))
        self.kernels = self.kernels or self._make_kernels()
        if not self.kernels[0].move(centres, drifts, self.screens.encoding[2]):
            self.kernels = self.order = None

    def _centre_order(self) -> np.ndarray:
        return np.arange(self.k)

    def _encoded_centres(self, lanes: int) -> Centres:
        assert self.screens.encoding is not None
        assert self.order is not None
        encoder, bracket, _ = self.screens.encoding
        quantized = self.screens.quantized(in_panels=lanes == 1)
        return Centres(encoder, bracket, sum_error(encoder.n_words), self.order, lanes, quantized)

    def _make_kernels(self) -> tuple[Centres, HamerlyAssigner | YinyangAssigner]:
        centres = self._encoded_centres(1)
        return centres, HamerlyAssigner(centres, self.labels, self.upper, self.lower)

    def reset_bounds(self, rows: np.ndarray | slice) -> None:
        self.upper[rows], self.lower[rows] = np.inf, 0

    def _screen(self, rows: slice) -> int:
        if self.kernels is None:
            return super()._screen(rows)
        return self.kernels[1].assign(self.points.dense_block(rows), rows.start)


class _YinyangAssignment(_HamerlyAssignment):
    """Keeps a lower bound for each group of nearby centres, so that a row can skip most of many centres."""

    def __init__(self, points: Points, k: int, screens: Screens) -> None:
        # The bounds may take half of the working memory, for which a row counts as at least 64 bytes. Rounded rows may
        # take up to half of that share from them.
        row_bytes = int(max(points.n_features * points.X.dtype.itemsize, 64) * local_dataset(points.X).working_share)
        n_vectors, min_vectors = -(-k // LANES), -(-_WORDS_PER_GROUP // (points.n_features + 6))
        max_groups, spare_groups = row_bytes // 8, (row_bytes - 2 * points.n_features - _OTHER_ROW_BYTES) // 4
        if 2 * spare_groups < min(max_groups, n_vectors / min_vectors):
            screens = Screens(points, may_copy=False)
        elif screens.is_quantizable:
            max_groups = min(max_groups, spare_groups)
        self.group_vectors = max(-(-n_vectors // max_groups), min_vectors)
        super().__init__(points, k, screens, n_groups=-(-n_vectors // self.group_vectors))

    def _centre_order(self) -> np.ndarray:
        return _group_order(self.centres, self.group_vectors * LANES)

    def _make_kernels(self) -> tuple[Centres, YinyangAssigner]:
        centres = self._encoded_centres(LANES)
        return centres, YinyangAssigner(centres, self.labels, self.upper, self.lower, self.group_vectors)


def _group_order(centres: np.ndarray, group_size: int) -> np.ndarray:
    """Return an order in which each run of `group_size` centres lies close together.

    The centres are halved recursively along their first principal axis, which three power iterations estimate.
    """
    if len(centres) <= group_size:
        return np.arange(len(centres))
    with np.errstate(all="ignore"):
        offsets = centres - centres.mean(axis=0)
        offsets /= np.abs(offsets).max()
        projections = offsets[:, np.argmax(np.einsum("ij,ij->j", offsets, offsets))]
        for _ in range(3):
            projections = np.einsum("ij,j->i", offsets, np.einsum("ij,i->j", offsets, projections))
    n_groups = -(-len(centres) // group_size)
    halves = np.split(np.argsort(projections, kind="stable"), [n_groups // 2 * group_size])
    return np.concatenate([half[_group_order(centres[half], group_size)] for half in halves])
