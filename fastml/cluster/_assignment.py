"""Each row's nearest centre: exactly the one that a neighbour search among the centres would find."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._core.data.mapped import is_mapped
from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._distances import Index, index_for, nearest
from .._distances.centroids import Points, feature_blocks
from .._distances.screen import Bracket, as_panels, float_encoder, pack_panels, sum_error
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import Encoder
from .._kernels.kmeans.assign import LANES, Assigner
from .._kernels.kmeans.assign_few import HEIGHT, FewAssigner
from .._kernels.kmeans.assign_sparse import SPARE_VALUES, SparseAssigner, narrow

_TERMS_PER_CALL = 1 << 31  # between two looks for Ctrl-C
_DOUBTFUL_VALUES = 1 << 16  # gathered for one exact search
_FEWEST_SCREENED_TERMS = 1 << 15  # below this, setting up a screen costs more than the exact tile
_FEWEST_GROUPED_CENTRES = 48
_FEWEST_GROUPED_TERMS = 8000  # k (features + 6); the two kernels measure alike from 6,000 to 10,000
_WORDS_PER_GROUP = 200  # of panel; keeping a bound costs about 50 cycles a row, and 128 to 256 measure alike


def metric_of(points: Points) -> Metric:
    return Metric(Kind.COSINE if points.spherical else Kind.EUCLIDEAN, points.n_features)


class Assignment:
    """Call `aim` with the centres, and then `assign` for blocks of rows, from any thread."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k, self.metric = points, k, metric_of(points)
        self.labels = np.zeros(points.n_rows, np.int32)

    def aim(self, centres: np.ndarray, moves: np.ndarray | None = None) -> None:
        """`moves` are the distances that the centres have gone since the last call. None forgets the past."""
        self.centres = centres
        vars(self).pop("_index", None)

    def forget(self, rows: np.ndarray) -> None:
        """These rows' labels were set by other means."""

    def remembered(self) -> dict[str, Any]:
        """The attributes from which another assignment of the same rows can go on."""
        return {name: vars(self)[name] for name in ("labels", "upper", "lower", "order") if name in vars(self)}

    def assign(self, rows: slice) -> None:
        step = max(int(_TERMS_PER_CALL / (self.k * (self.points.values_per_row + 4))), 1)
        for start in range(rows.start, rows.stop, step):
            checkpoint()
            self._screen(slice(start, min(start + step, rows.stop)))
        doubtful = rows.start + np.flatnonzero(self.labels[rows] < 0)
        for part in spans(len(doubtful), math.ceil(_DOUBTFUL_VALUES / self.points.values_per_row)):
            self.labels[doubtful[part]] = nearest(self._index, self.points.rows(doubtful[part]), 1, None)[1][:, 0]

    def _screen(self, rows: slice) -> None:
        """Label the rows, with -1 for any in doubt."""
        self.labels[rows] = -1

    @cached_property
    def _index(self) -> Index:
        return index_for(self._searchable(), self.metric)

    def _searchable(self) -> Matrix:
        return self.centres


class _SparseAssignment(Assignment):
    """Bounds prove next to nothing in so many dimensions, so none are kept."""

    def __init__(self, points: Points, k: int) -> None:
        super().__init__(points, k)
        self.narrowed = np.zeros(points.n_features * k + SPARE_VALUES, np.uint16)

    def aim(self, centres: np.ndarray, moves: np.ndarray | None = None) -> None:
        super().aim(centres)
        by_feature = np.ascontiguousarray(centres.T, np.float64)
        narrowed = self.narrowed[:-SPARE_VALUES].reshape(by_feature.shape)

        def narrow_block(features: slice) -> np.ndarray:
            narrow(by_feature[features], narrowed[features], squares := np.zeros(self.k))
            return squares

        with np.errstate(all="ignore"):
            squares = np.sum(map_blocks(narrow_block, feature_blocks(centres)), axis=0)
            squares[squares > 1e70] = np.nan  # beyond float32, so every row is in doubt
            if self.points.spherical:
                halves, factors = np.full(self.k, 0.5), np.where(squares > 1e-30, squares**-0.5, np.nan)
            else:
                halves, factors = squares / 2, np.ones(self.k)
        self.assigner = SparseAssigner(by_feature, self.narrowed, halves, factors, self.points.spherical)

    def _screen(self, rows: slice) -> None:
        self.assigner.assign(self.points.block(rows), self.labels[rows])

    def _searchable(self) -> Matrix:
        """Sparse, since ties come mostly at the start, when the centres are still single rows."""
        from scipy.sparse import csr_matrix

        features, clusters = np.divmod(np.flatnonzero(self.centres.T != 0), self.k)  # ten times as quick as SciPy's own
        return csr_matrix((self.centres[clusters, features], (clusters, features)), self.centres.shape)


def _group_order(centres: np.ndarray, group_size: int) -> np.ndarray:
    """An order in which each run of `group_size` centres lies close together, by cuts across the widest direction."""
    if len(centres) <= group_size:
        return np.arange(len(centres))
    with np.errstate(all="ignore"):
        offsets = centres - centres.mean(axis=0)
        offsets /= np.abs(offsets).max()
        heights = offsets[:, np.argmax(np.einsum("ij,ij->j", offsets, offsets))]
        for _ in range(3):
            heights = np.einsum("ij,j->i", offsets, np.einsum("ij,i->j", offsets, heights))
    halves = np.split(np.argsort(heights, kind="stable"), [-(-len(centres) // group_size) // 2 * group_size])
    return np.concatenate([half[_group_order(centres[half], group_size)] for half in halves])


class _DenseAssignment(Assignment):
    """Keeps the bounds that _kernels/kmeans/bounds.pxd describes."""

    def __init__(self, points: Points, k: int, n_groups: int = 1) -> None:
        super().__init__(points, k)
        self.encoding = float_encoder(points.X, self.metric)
        self.upper = np.empty(points.n_rows, np.float32)
        self.lower = np.empty((points.n_rows, n_groups), np.float32)
        self.assigner: Assigner | FewAssigner | None = None
        self.order: Any = None  # of the centres in their panels; None while the bounds mean nothing

    def aim(self, centres: np.ndarray, moves: np.ndarray | None = None) -> None:
        super().aim(centres)
        if self.encoding is None:
            return
        encoder, bracket, scale = self.encoding
        if moves is None or self.order is None:
            moves, self.order = np.zeros(self.k), self._order()
            self.forget(slice(None))
        panels, largest = pack_panels(centres[self.order], encoder, 1)
        with np.errstate(over="ignore"):
            drifts = (moves * (scale * (1 + 1e-6)) + 1e-30).astype(np.float32)
        if largest < math.inf:
            self.assigner = self._assigner(encoder, bracket, panels, drifts)
        else:
            self.assigner = self.order = None

    def _order(self) -> np.ndarray:
        return np.arange(self.k)

    def _assigner(self, encoder: Encoder, bracket: Bracket, panels: np.ndarray, drifts: np.ndarray) -> Any:
        lines = panels.swapaxes(1, 2).reshape(-1, panels.shape[1])[: -(-self.k // HEIGHT) * HEIGHT].copy()
        lines[self.k :, 0] = np.inf
        return FewAssigner(encoder, bracket, sum_error(encoder.n_words), lines, drifts)

    def forget(self, rows: np.ndarray | slice) -> None:
        self.upper[rows], self.lower[rows] = np.inf, 0

    def _screen(self, rows: slice) -> None:
        if self.assigner is None:
            super()._screen(rows)
        else:
            self.assigner.assign(self.points.block(rows), self.labels[rows], self.upper[rows], self.lower[rows])


class _GroupedAssignment(_DenseAssignment):
    def __init__(self, points: Points, k: int) -> None:
        # Bounds may take about half of X's size, or of 64 bytes a row; for a file, an eighth.
        most_groups = max(points.n_features * points.X.itemsize, 64) // (32 if is_mapped(points.X) else 8)
        self.n_vectors = -(-k // LANES)
        self.group_vectors = max(-(-self.n_vectors // most_groups), -(-_WORDS_PER_GROUP // (points.n_features + 6)))
        super().__init__(points, k, -(-self.n_vectors // self.group_vectors))

    def _order(self) -> np.ndarray:
        return _group_order(self.centres, self.group_vectors * LANES)

    def _assigner(self, encoder: Encoder, bracket: Bracket, panels: np.ndarray, drifts: np.ndarray) -> Any:
        group_size, n_lines = self.group_vectors * LANES, panels.shape[1]
        panels = panels.reshape(len(panels), n_lines, -1, LANES).swapaxes(1, 2).reshape(-1, n_lines, LANES)
        panels = as_panels(panels[: self.n_vectors])
        panels[-1, 0, self.k - (self.n_vectors - 1) * LANES :] = np.inf  # lanes without a centre
        groups = (np.argsort(self.order) // group_size).astype(np.int32)
        group_drifts = np.maximum.reduceat(drifts[self.order], np.arange(0, self.k, group_size))
        slots = np.resize(self.order, self.n_vectors * LANES).astype(np.int32)
        error = sum_error(encoder.n_words)
        return Assigner(encoder, bracket, error, panels, slots, groups, self.group_vectors, drifts, group_drifts)


def assignment_for(points: Points, k: int, keeps_bounds: bool) -> Assignment:
    if not points.is_dense:
        return _SparseAssignment(points, k)
    if points.X.size * k < _FEWEST_SCREENED_TERMS:
        return Assignment(points, k)
    has_many = k >= _FEWEST_GROUPED_CENTRES and k * (points.n_features + 6) >= _FEWEST_GROUPED_TERMS
    return (_GroupedAssignment if keeps_bounds and has_many else _DenseAssignment)(points, k)
