"""Training a classifier for each pair of classes, and Platt's sigmoid for it."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks
from .._core.parallel.machine import require_memory
from .._core.parallel.progress import Progress
from .._kernels.svm.dual import Dual
from .._kernels.svm.smo import MAX_SUBSET_ROWS
from .._kernels.svm.votes import fit_sigmoid
from ._cache import SharedCache
from ._kernel_matrix import MAX_WHOLE_ROWS, KernelMatrix, Part, make_subproblem
from ._solver import Solver, new_state

_N_FOLDS = 5
_SHARED_CACHE = 0.6  # the share of the cache that the classes' blocks with themselves may take
_SERIAL_NANOSECONDS = 30_000  # of a pair's whole matrix; smaller pairs would mostly wait for the GIL
_MIN_SPLIT_ROWS = 4096  # a pair with fewer gains little from threads of its own
_MIN_GROUPED_CLASSES = 6  # with fewer, setting up a batch of tiny pairs takes longer than solving each alone
_GROUP_ROWS = 192
_BYTES_PER_PAIR = 400
_TICKS = 1000  # of the progress bar, for each pair


class PairModels(NamedTuple):
    """The classifiers of all pairs, in libsvm's layout. A positive decision favours a pair's first class."""

    support: np.ndarray  # the training rows that any of them uses, by class
    counts: np.ndarray  # of those, in each class
    coefficients: np.ndarray  # for each support vector, a column of coefficients against the other classes
    intercepts: np.ndarray
    n_steps: np.ndarray
    slopes: np.ndarray  # of the sigmoids, or empty
    offsets: np.ndarray


class OneVsOne:
    """The training rows of each class, with their bounds. `seed` draws the folds for probabilities, if it is given."""

    def __init__(self, solver: Solver, codes: np.ndarray, n_classes: int, bounds: np.ndarray, seed: int | None) -> None:
        require_memory(
            (n_classes - 1) * (8 * len(codes) + n_classes * _BYTES_PER_PAIR // 2),
            f"A classifier for each pair of {n_classes:,} classes",
            "If y is a quantity or an identifier, it needs a regressor or another column.",
        )
        used = np.flatnonzero(bounds > 0)
        self.solver, self.n_classes = solver, n_classes
        self.rows = used[np.argsort(codes[used], kind="stable")]
        self.codes, bounds = codes[self.rows], bounds[self.rows]
        ends = np.bincount(self.codes, minlength=n_classes).cumsum().tolist()
        self.ranges = list(map(slice, [0, *ends], ends))
        self.as_first, self.as_second = new_state(1, 0, bounds), new_state(-1, -bounds, np.zeros_like(bounds))
        self.coefficients = np.zeros((n_classes - 1, len(self.rows)))
        self.folds = None if seed is None else _Folds(seed)
        self.parts: list[Part] = []
        self.cache_bytes = solver.cache_bytes

    def train(self) -> PairModels:
        sizes = [own.stop - own.start for own in self.ranges]
        largest = sum(sorted(sizes)[-2:])
        if largest <= MAX_SUBSET_ROWS and self.n_classes >= _MIN_GROUPED_CLASSES:
            intercepts, n_steps, slopes, offsets = self._train_in_groups(np.array(sizes))
        else:
            intercepts, n_steps, slopes, offsets = self._train_each(sizes, largest)
        is_used = self.coefficients.any(axis=0)
        counts = np.bincount(self.codes[is_used], minlength=self.n_classes)
        sigmoids = (np.empty(0), np.empty(0)) if self.folds is None else (slopes, offsets)
        coefficients = self.coefficients.compress(is_used, axis=1)
        return PairModels(self.rows[is_used], counts, coefficients, intercepts, n_steps, *sigmoids)

    def _train_each(self, sizes: list[int], largest: int) -> np.ndarray:
        """Solve the pairs side by side if they are many or small, and otherwise each in turn on all threads."""
        kernel, pairs = self.solver.kernel, list(itertools.combinations(range(self.n_classes), 2))
        if largest > MAX_WHOLE_ROWS:
            self._make_parts(sizes)
        is_tiny = largest**2 * kernel.nanoseconds < _SERIAL_NANOSECONDS
        n_threads = available_threads(None) if len(pairs) > 1 and kernel.is_thread_safe and not is_tiny else 1
        if n_threads > 1 and (len(pairs) >= 2 * n_threads or largest < _MIN_SPLIT_ROWS):
            self.cache_bytes /= min(n_threads, len(pairs))
            results = map_blocks(self._train_pair, pairs, n_threads, "SVC")
        else:
            results = []
            with Progress("SVC", _TICKS * len(pairs)) as progress:
                for position, pair in enumerate(pairs):
                    results.append(self._train_pair(pair, partial(_show, progress, position)))
                    _show(progress, position, 1)
        return np.array(results).T.copy()

    def _make_parts(self, sizes: list[int]) -> None:
        kernel = self.solver.kernel
        by_class = [self.rows[own] for own in self.ranges]
        columns = map_blocks(kernel.columns, by_class, None if kernel.is_thread_safe else 1)
        n_bytes = sum(8 * size * own.padded_count for size, own in zip(sizes, columns, strict=True))
        if kernel.is_worth_caching and self.n_classes > 2 and n_bytes <= _SHARED_CACHE * self.cache_bytes:
            self.parts = [Part(own, SharedCache(own.count, own.padded_count)) for own in columns]
            self.cache_bytes -= n_bytes
        else:
            self.parts = list(map(Part, columns))

    def _train_pair(
        self, pair: tuple[int, int], report: Callable[[float], None] | None = None
    ) -> tuple[float, int, float, float]:
        """Write a pair's coefficients, and return its intercept, its number of steps, and its sigmoid."""
        first, second = self.ranges[pair[0]], self.ranges[pair[1]]
        rows, n_first = np.concatenate([self.rows[first], self.rows[second]]), first.stop - first.start
        state = np.concatenate([self.as_first[:, first], self.as_second[:, second]], axis=1)
        parts = [self.parts[c] for c in pair] if self.parts else []
        matrix, slope, offset = KernelMatrix(self.solver.kernel, rows, self.cache_bytes, parts), 0.0, 0.0
        if self.folds is not None:
            decisions = np.empty(len(rows))
            for position, fold in enumerate(self.folds.of(len(rows))):
                decisions[fold] = self._held_out_decisions(matrix, state, fold, _stage(report, position))
            slope, offset = fit_sigmoid(decisions, n_first)
            report = _stage(report, _N_FOLDS)
        coefficients, intercept, n_steps = self.solver.solve(matrix, Dual(state, 0), report)
        self.coefficients[pair[1] - 1, first] = coefficients[:n_first]
        self.coefficients[pair[0], second] = coefficients[n_first:]
        return intercept, n_steps, slope, offset

    def _held_out_decisions(
        self, matrix: KernelMatrix, state: np.ndarray, fold: np.ndarray, report: Callable[[float], None] | None
    ) -> np.ndarray:
        """Fit without a fold, by setting its bounds to 0. So the folds share the matrix, and the residuals predict."""
        dual = Dual(state.copy(), 0)
        dual.state[2:, fold] = 0
        intercept = self.solver.solve(matrix, dual, report).intercept
        return state[1, fold] - dual.residuals[fold] + intercept

    def _train_in_groups(self, sizes: np.ndarray) -> np.ndarray:
        """Solve tiny pairs in batches. Those between two groups of classes share one kernel matrix."""
        labels = np.maximum(sizes, 1).cumsum() // _GROUP_ROWS
        groups = np.split(np.arange(self.n_classes), np.flatnonzero(np.diff(labels)) + 1)
        results = np.zeros((4, self.n_classes * (self.n_classes - 1) // 2))

        def train(two: tuple[np.ndarray, np.ndarray]) -> None:
            lefts, rights = np.nonzero(two[0][:, None] < two[1])
            firsts, seconds = two[0][lefts], two[1][rights]
            numbers = firsts * (2 * self.n_classes - firsts - 3) // 2 + seconds - 1
            results[:, numbers] = self._train_batch(np.column_stack([firsts, seconds]), sizes)

        batches = list(itertools.combinations_with_replacement(groups, 2))
        map_blocks(train, batches, None if self.solver.kernel.is_thread_safe else 1, "SVC")
        return results

    def _train_batch(self, pairs: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
        """Do what `_train_pair` does, for pairs whose problems are laid end to end. Return a column for each."""
        counts, results = class_sizes[pairs], np.zeros((4, len(pairs)))
        own, rivals = (np.repeat(classes.ravel(), counts.ravel()) for classes in (pairs, pairs[:, ::-1]))
        members = np.searchsorted(self.codes, own) + _ranks(counts.ravel())
        state = np.where(own < rivals, self.as_first.take(members, axis=1), self.as_second.take(members, axis=1))
        (distinct, positions), sizes = np.unique(members, return_inverse=True), counts.sum(axis=1)
        whole = make_subproblem(self.solver.kernel, self.rows[distinct])
        if self.folds is not None:
            folds, decisions = self.folds.numbers(sizes), np.empty(len(members))
            for number in range(_N_FOLDS):
                duals, fold = Dual(state.copy(), 0), folds == number
                duals.state[2:, fold] = 0
                intercepts = self.solver.solve_subsets(whole, duals, positions, sizes)[0]
                decisions[fold] = (state[1] - duals.residuals + intercepts.repeat(sizes))[fold]
            for pair, (end, size) in enumerate(zip(sizes.cumsum(), sizes, strict=True)):
                results[2:, pair] = fit_sigmoid(decisions[end - size : end], counts[pair, 0])
        results[:2] = self.solver.solve_subsets(whole, Dual(state, 0), positions, sizes)
        self.coefficients[rivals - (rivals > own), members] = state[0]
        return results


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """Return each item's position within its run, for consecutive runs of these sizes."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def _show(progress: Progress, position: int, share: float) -> None:
    progress.reach(int(_TICKS * (position + share)))


def _stage(report: Callable[[float], None] | None, position: int) -> Callable[[float], None] | None:
    """Return the report of one of a pair's fits: a fold's, or the last."""
    return None if report is None else lambda share: report((position + share) / (_N_FOLDS + 1))


class _Folds:
    """The folds that scikit-learn's libsvm draws from a seed, so that `random_state` gives the same probabilities."""

    def __init__(self, seed: int) -> None:
        self.state = np.random.RandomState(seed).get_state(legacy=False)
        self.drawn: dict[int, list[np.ndarray]] = {}

    def of(self, n_rows: int) -> list[np.ndarray]:
        if (folds := self.drawn.get(n_rows)) is None:
            bits, order = np.random.MT19937(0), list(range(n_rows))
            bits.state = self.state  # type: ignore[assignment]
            steps = np.random.Generator(bits).integers(0, np.arange(n_rows, 0, -1), dtype=np.uint32)
            for i, step in enumerate(steps.tolist()):
                order[i], order[i + step] = order[i + step], order[i]
            folds = np.split(np.array(order, np.int64), [i * n_rows // _N_FOLDS for i in range(1, _N_FOLDS)])
            if n_rows <= MAX_WHOLE_ROWS:  # only for these is the drawing a large part of the time
                self.drawn[n_rows] = folds
        return folds

    def numbers(self, sizes: np.ndarray) -> np.ndarray:
        """Return the number of each row's fold, for tiny problems of these sizes that lie end to end."""
        table = np.zeros((MAX_SUBSET_ROWS + 1, MAX_SUBSET_ROWS), np.int8)
        for size in np.unique(sizes).tolist():
            for number, fold in enumerate(self.of(size)):
                table[size, fold] = number
        return table[sizes.repeat(sizes), _ranks(sizes)]
