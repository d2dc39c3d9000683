"""The assignment step: each row's nearest centre, exactly as a neighbour search among the centres would find it.

A kernel screens the rows in low precision, and labels those for which its error bounds prove the answer. The few that
it leaves undecided go to the exact search.
"""

import math
from functools import cached_property

import numpy as np

from ..._core.data.dataset import local_dataset
from ..._core.data.summation import pass_blocks, values_per_row
from ..._core.parallel.blocks import checkpoint, map_blocks, spans
from ..._core.validation.arrays import FLOAT64, Matrix, check_finite
from ..._core.validation.sparse import row_block
from ..._distances import Index, index_for, nearest, table
from ..._distances.centres import NO_FEATURES, dominant_features, squared_norms_without
from ..._distances.screen import Bracket, as_panels, float_encoder, pack_panels, sum_error
from ..._kernels.distances import exact
from ..._kernels.distances.collect import Table
from ..._kernels.distances.quantize import Encoder
from ..._kernels.kmeans.assign_hamerly import TILE_HEIGHT, HamerlyAssigner
from ..._kernels.kmeans.assign_sparse import PADDING, SparseAssigner, to_bfloat16
from ..._kernels.kmeans.assign_yinyang import LANES, YinyangAssigner
from ._points import Points, feature_blocks

AssignmentState = dict[str, np.ndarray | None]

_UNDECIDED = -1  # the kernels' label for a row that needs the exact search
_CENTRES_NAME = "cluster_centers_"
_TERMS_PER_CALL = 1 << 31  # between two checks for Ctrl-C
_VALUES_PER_EXACT_SEARCH = 1 << 16  # of undecided rows, which are copied for it
_MIN_SCREENED_TERMS = 1 << 15  # with fewer, setting up a screen costs more than the exact search
_FEW_ROWS_PER_CENTRE = 2  # up to here a neighbour search is quicker, since it need not copy the centres
_MAX_UNSCREENED_ROWS = 48  # and up to here, encoding the centres for a screen costs more than it saves
_MIN_YINYANG_CENTRES = 48
_MIN_YINYANG_TERMS = 8000  # k (n_features + 6); the two dense kernels are equally quick from 6,000 to 10,000
_WORDS_PER_GROUP = 200  # in each lane; keeping a bound costs about 50 cycles a row, and 128 to 256 are equally quick


def assignment_for(points: Points, k: int, is_iterated: bool) -> "Assignment":
    """Return the quickest assignment for these rows. Bounds for groups of centres pay only if it `is_iterated`."""
    if not points.is_dense:
        return _SparseAssignment(points, k)
    if points.X.size * k < _MIN_SCREENED_TERMS:
        return _SmallAssignment(points, k)
    has_many_centres = k >= _MIN_YINYANG_CENTRES and k * (points.n_features + 6) >= _MIN_YINYANG_TERMS
    return (_YinyangAssignment if is_iterated and has_many_centres else _HamerlyAssignment)(points, k)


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
        assignment, centres = assignment_for(points, k, is_iterated=False), points.in_centre_layout(centres)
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
        self.blocks = pass_blocks(points.X, cost=max(k // 16, 4))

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
        map_blocks(self.assign, self.blocks, label="Assigning")
        return self.labels

    def assign(self, rows: slice) -> None:
        """Label one block of rows."""
        row_values = values_per_row(self.points.X)
        step = max(int(_TERMS_PER_CALL / (self.k * (row_values + 4))), 1)
        for start in range(rows.start, rows.stop, step):
            checkpoint()
            self._screen(slice(start, min(start + step, rows.stop)))
        undecided = rows.start + np.flatnonzero(self.labels[rows] == _UNDECIDED)
        for part in spans(len(undecided), math.ceil(_VALUES_PER_EXACT_SEARCH / row_values)):
            self.labels[undecided[part]] = nearest(self._index, self.points.take(undecided[part]), 1, None)[1][:, 0]

    def _screen(self, rows: slice) -> None:
        """Label the rows whose nearest centre can be proven cheaply, and mark the others as undecided."""
        self.labels[rows] = _UNDECIDED

    @cached_property
    def _index(self) -> Index:
        return index_for(self._centres_to_index(), self.metric)

    def _centres_to_index(self) -> Matrix:
        return self.centres


class _SmallAssignment(Assignment):
    """Measures every pair of a row and a centre in one call, where there are too few to repay anything else."""

    def assign(self, rows: slice) -> None:
        distances = np.empty((rows.stop - rows.start, self.k))
        exact.scan(self.metric, self.points.dense_block(rows), self.centres, 0, self.k, Table(distances))
        self.labels[rows] = distances.argmin(axis=1)


class _SparseAssignment(Assignment):
    """Screens sparse rows against bfloat16 centres. It keeps no bounds, which prove little in so many dimensions."""

    def __init__(self, points: Points, k: int, screened_X: Matrix | None = None) -> None:
        super().__init__(points, k)
        self.screened_X = points.X if screened_X is None else screened_X
        self.dominant = NO_FEATURES if points.spherical else dominant_features(self.screened_X)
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
        rounded = self.rounded[:-PADDING].reshape(by_feature.shape)

        def round_block(features: slice) -> np.ndarray:
            to_bfloat16(by_feature[features], rounded[features], squares := np.zeros(self.k))
            return squares

        squared_norms = np.sum(map_blocks(round_block, feature_blocks(centres)), axis=0)
        return by_feature, squared_norms_without(centres, self.dominant) if len(self.dominant) else squared_norms

    def _screen(self, rows: slice) -> None:
        self.assigner.assign(row_block(self.screened_X, rows), self.labels[rows])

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
        super().__init__(points, k, type(X)((X.data, columns, X.indptr), (points.n_rows, len(self.features))))

    def _round_centres(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_feature, _ = super()._round_centres(centres.take(self.features, axis=1))
        squared_norms = squared_norms_without(centres, self.features[self.dominant])
        if not (np.isfinite(squared_norms).all() and np.isfinite(by_feature).all()):
            check_finite(centres, _CENTRES_NAME)
        return by_feature, squared_norms


class _HamerlyAssignment(Assignment):
    """Screens dense rows in float32, and skips those whose bounds prove their label. See _kernels/kmeans/bounds.pxd."""

    _state_names = ("labels", "upper", "lower", "order")

    def __init__(self, points: Points, k: int, n_groups: int = 1) -> None:
        super().__init__(points, k)
        self.encoding = float_encoder(points.dense_X, self.metric)  # None if float32 cannot screen such rows
        self.upper = np.empty(points.n_rows, np.float32)
        self.lower = np.empty((points.n_rows, n_groups), np.float32)
        self.assigner: HamerlyAssigner | YinyangAssigner | None = None
        self.order: np.ndarray | None = None  # of the centres in their panels; None while the bounds are invalid

    def set_centres(self, centres: np.ndarray, drifts: np.ndarray | None = None) -> None:
        super().set_centres(centres)
        if self.encoding is None:
            return
        encoder, bracket, scale = self.encoding
        if drifts is None or self.order is None:
            drifts, self.order = np.zeros(self.k), self._centre_order()
            self.reset_bounds(slice(None))
        panels, max_magnitude = pack_panels(centres.take(self.order, axis=0), encoder, 1)
        with np.errstate(over="ignore"):  # rounded up, so that they are still bounds in float32
            encoded_drifts = (drifts * (scale * (1 + 1e-6)) + 1e-30).astype(np.float32)
        if max_magnitude < math.inf:
            self.assigner = self._make_assigner(encoder, bracket, panels, encoded_drifts)
        else:
            self.assigner = self.order = None

    def _centre_order(self) -> np.ndarray:
        return np.arange(self.k)

    def _make_assigner(
        self, encoder: Encoder, bracket: Bracket, panels: np.ndarray, drifts: np.ndarray
    ) -> HamerlyAssigner | YinyangAssigner:
        n_padded = -(-self.k // TILE_HEIGHT) * TILE_HEIGHT
        encoded = panels.swapaxes(1, 2).reshape(-1, panels.shape[1])[:n_padded].copy()
        encoded[self.k :, 0] = np.inf  # the bias of the padding, which then never wins
        return HamerlyAssigner(encoder, bracket, sum_error(encoder.n_words), encoded, drifts)

    def reset_bounds(self, rows: np.ndarray | slice) -> None:
        self.upper[rows], self.lower[rows] = np.inf, 0

    def _screen(self, rows: slice) -> None:
        if self.assigner is None:
            super()._screen(rows)
        else:
            self.assigner.assign(self.points.dense_block(rows), self.labels[rows], self.upper[rows], self.lower[rows])


class _YinyangAssignment(_HamerlyAssignment):
    """Keeps a lower bound for each group of nearby centres, so that a row can skip most of many centres."""

    def __init__(self, points: Points, k: int) -> None:
        # The bounds may take half of the working memory, for which a row counts as at least 64 bytes.
        row_bytes = max(points.n_features * points.X.dtype.itemsize, 64)
        max_groups = int(row_bytes * local_dataset(points.X).working_share) // 8
        self.n_vectors = -(-k // LANES)
        self.group_vectors = max(-(-self.n_vectors // max_groups), -(-_WORDS_PER_GROUP // (points.n_features + 6)))
        super().__init__(points, k, n_groups=-(-self.n_vectors // self.group_vectors))

    def _centre_order(self) -> np.ndarray:
        return _group_order(self.centres, self.group_vectors * LANES)

    def _make_assigner(
        self, encoder: Encoder, bracket: Bracket, panels: np.ndarray, drifts: np.ndarray
    ) -> YinyangAssigner:
        assert self.order is not None
        group_size, n_lines = self.group_vectors * LANES, panels.shape[1]
        panels = panels.reshape(len(panels), n_lines, -1, LANES).swapaxes(1, 2).reshape(-1, n_lines, LANES)
        panels = as_panels(panels[: self.n_vectors])  # each is one vector wide
        panels[-1, 0, self.k - (self.n_vectors - 1) * LANES :] = np.inf  # the bias of lanes without a centre
        groups = (np.argsort(self.order) // group_size).astype(np.int32)
        group_drifts = np.maximum.reduceat(drifts[self.order], np.arange(0, self.k, group_size))
        slot_labels = np.resize(self.order, self.n_vectors * LANES).astype(np.int32)
        error = sum_error(encoder.n_words)
        return YinyangAssigner(
            encoder, bracket, error, panels, slot_labels, groups, self.group_vectors, drifts, group_drifts
        )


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
