"""A classifier that predicts from the classes' shares alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.data.indexing import row_count
from .._core.data.row_by_row import map_model_rows
from .._core.data.sampling import sample_without_replacement
from .._core.validation.arrays import as_array
from .._core.validation.categories import unbox
from .._core.validation.constraints import ARRAY, NONE, SEED, instance_of, integer, one_of, random_state_from
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import canonical_csr, is_sparse
from .._core.validation.targets import check_labels, check_targets, encode_labels
from .._core.warn import warn
from ..base import ClassifierMixin
from ._base import NO_CONSTANT, _Dummy, rows_for, wrong_constant


class _Output(NamedTuple):
    classes: np.ndarray
    prior: np.ndarray


def _distribution(labels: np.ndarray, weights: np.ndarray | None) -> _Output:
    classes, codes = encode_labels(labels)
    totals = np.bincount(codes, weights)
    return _Output(classes, totals / totals.sum())


def _sparse_distributions(y: Any, weights: np.ndarray | None) -> Iterator[_Output]:
    """Yield the classes of each column of a CSC matrix. Its unstored zeros count as one row with all their weight."""
    weights = np.ones(y.shape[0]) if weights is None else weights
    total = weights.sum()
    for start, stop in zip(y.indptr[:-1], y.indptr[1:], strict=True):
        labels, own = y.data[start:stop], weights[y.indices[start:stop]]
        if len(labels) < y.shape[0]:
            labels, own = np.append(labels, labels.dtype.type(0)), np.append(own, max(total - own.sum(), 0))
        yield _distribution(check_labels(labels), own)


class DummyClassifier(ClassifierMixin, _Dummy):
    """Predict classes by a simple rule that ignores X, such as always the commonest.

    It is a baseline: a model that does not beat it has learned nothing from X. It shows, for instance, how high
    accuracy is for free when one class is rare.

    Parameters
    ----------
    strategy : {"prior", "most_frequent", "stratified", "uniform", "constant"}, default="prior"
        "prior" and "most_frequent" predict the commonest class, or the first of several. "stratified" draws each row's
        class in proportion to the classes' shares, and "uniform" with equal chances. "constant" predicts `constant`.
        The probabilities are the shares for "prior" and equal for "uniform". Otherwise the predicted class has 1.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness for "stratified" and "uniform". An int gives the same draws in every call, which are
        scikit-learn's. None uses NumPy's global generator.
    constant : int, str or array-like of shape (n_outputs,), default=None
        The class for "constant", which must occur in y.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them
        The sorted labels. With several outputs, this and the next two attributes are lists with an item for each.
    n_classes_ : int or list of int
        The number of classes.
    class_prior_ : ndarray of shape (n_classes,), or a list of them
        Each class's share of the rows, or of their weight.
    n_outputs_ : int
        The number of columns of y.
    sparse_output_ : bool
        Whether `predict` returns a CSC matrix, which it does if y was sparse and the strategy is not "uniform".
    n_features_in_ : int
        The number of columns of X, if it had any.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    DummyRegressor : The baseline for regression.

    Notes
    -----
    `fit` refuses Dask input. Predictions for it are lazy, except that the two random strategies refuse it too, since
    their draws come from one generator in order.

    Examples
    --------
    >>> from fastml.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2], [3]], ["well", "well", "ill", "well"]
    >>> baseline = DummyClassifier().fit(X, y)
    >>> baseline.predict([[2]]).tolist(), baseline.score(X, y)
    (['well'], 0.75)
    """

    _constraints = {
        "strategy": [one_of("prior", "most_frequent", "stratified", "uniform", "constant")],
        "random_state": SEED,
        "constant": [integer(), instance_of(str), ARRAY, NONE],
    }

    _strategy: str  # saved: `strategy` as it was in fitting

    def __init__(self, *, strategy: str = "prior", random_state: Any = None, constant: Any = None) -> None:
        self.strategy = strategy
        self.random_state = random_state
        self.constant = constant

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the classes and their shares.

        Parameters
        ----------
        X : any collection of n_samples rows, or None
            Its values are not read.
        y : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_outputs)
            The labels. Each distinct number is a class, even a fraction.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights, not all zero. None gives each row a weight of 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        if is_sparse(y) and y.ndim == 2:
            weights = self._read_rows(X, y.shape[0], sample_weight)
            outputs = list(_sparse_distributions(canonical_csr(y, "y", y.dtype).tocsc(), weights))
            if self.strategy == "uniform":
                warn("Predictions will be dense, since sparse ones by the uniform strategy would not save memory.")
        else:
            labels = y if y is None or is_sparse(y) else as_array(y, "y")
            labels = check_targets(labels) if np.asarray(labels).dtype.kind == "f" else check_labels(labels)
            weights = self._read_rows(X, len(labels), sample_weight)
            outputs = [_distribution(column, weights) for column in labels.reshape(len(labels), -1).T]
        self._strategy, self.n_outputs_ = self.strategy, len(outputs)
        self.sparse_output_ = is_sparse(y) and y.ndim == 2 and self.strategy != "uniform"
        self.classes_ = self._one_or_all([output.classes for output in outputs])
        self.n_classes_ = self._one_or_all([len(output.classes) for output in outputs])
        self.class_prior_ = self._one_or_all([output.prior for output in outputs])
        self._chosen_classes(outputs)
        return self

    def _one_or_all(self, by_output: list[Any]) -> Any:
        return by_output[0] if self.n_outputs_ == 1 else by_output

    def _outputs(self) -> list[_Output]:
        check_fitted(self)
        fitted = (self.classes_, self.class_prior_)
        outputs = [_Output(*fitted)] if self.n_outputs_ == 1 else list(map(_Output, *fitted))
        self._require_consistent("class_prior_", all(len(classes) == len(prior) for classes, prior in outputs))
        return outputs

    def _chosen_classes(self, outputs: list[_Output]) -> list[int]:
        """Return the position of the class that a strategy without randomness predicts, for each output."""
        if self._strategy != "constant":
            return [int(output.prior.argmax()) for output in outputs]
        if self.constant is None:
            raise ValueError(NO_CONSTANT)
        constants = as_array(self.constant, "constant").ravel().tolist()
        if len(constants) != len(outputs):
            raise wrong_constant(len(outputs))
        known = [list(map(unbox, output.classes)) for output in outputs]
        for constant, classes in zip(constants, known, strict=True):
            if constant not in classes:
                raise ValueError(
                    "The constant target value must be present in the training data. You provided "
                    f"constant={self.constant}. Possible values are: {classes}."
                )
        return list(map(list.index, known, constants))

    def _for_rows(self, X: Any, answer: Any) -> Any:
        """Return `answer(self, n_rows)`, which is lazy for Dask input unless it is random or sparse."""
        check_fitted(self)
        if self._strategy in ("stratified", "uniform") or self.sparse_output_:
            return answer(self, row_count(X))

        def of_rows(model: Self, rows: Any) -> Any:
            return answer(model, row_count(rows))

        return map_model_rows(self, X, of_rows, probe=of_rows, working_values=0)

    def predict(self, X: Any) -> Any:
        """Return a class for each row, by the strategy.

        Parameters
        ----------
        X : any collection of n_samples rows
            Its values are not read.

        Returns
        -------
        ndarray or CSC matrix of shape (n_samples,) or (n_samples, n_outputs)
            The labels.
        """
        return self._for_rows(X, DummyClassifier._labels)

    def _labels(self, n_rows: int) -> Any:
        outputs = self._outputs()
        if self.sparse_output_:
            return self._sparse_labels(outputs, n_rows)
        if self._strategy == "stratified":
            random = random_state_from(self.random_state)
            columns = [classes[random.multinomial(1, prior, n_rows).argmax(axis=1)] for classes, prior in outputs]
        elif self._strategy == "uniform":
            random = random_state_from(self.random_state)
            columns = [classes[random.randint(len(classes), size=n_rows)] for classes, _ in outputs]
        else:
            chosen = zip(outputs, self._chosen_classes(outputs), strict=True)
            columns = [np.full(n_rows, output.classes[[position]]) for output, position in chosen]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _sparse_labels(self, outputs: list[_Output], n_rows: int) -> Any:
        """A class other than 0 goes to a fixed number of rows, which are drawn as scikit-learn draws them."""
        from scipy import sparse

        rows, labels = [], []
        for (classes, prior), position in zip(outputs, self._chosen_classes(outputs), strict=True):
            if self._strategy != "stratified" or not classes.any():
                rows.append(np.arange(n_rows if classes[position] else 0))
                labels.append(classes[[position]].repeat(len(rows[-1])))
                continue
            is_stored = classes != 0
            n_stored = int(n_rows * (1 - prior[~is_stored].sum()))
            rows.append(sample_without_replacement(n_rows, n_stored, random_state_from(self.random_state)))
            ends = (prior[is_stored] / (prior[is_stored].sum() or 1)).cumsum()
            draws = random_state_from(self.random_state).uniform(size=n_stored)
            labels.append(classes[is_stored].take(ends.searchsorted(draws), mode="clip"))
        offsets = np.cumsum([0, *map(len, rows)])
        return sparse.csc_matrix((np.concatenate(labels), np.concatenate(rows), offsets), (n_rows, len(outputs)))

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class for each row, by the strategy.

        Parameters
        ----------
        X : any collection of n_samples rows
            Its values are not read.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or a list with one for each output
            The probabilities, in the order of `classes_`.
        """
        return self._for_rows(X, DummyClassifier._probabilities)

    def _probabilities(self, n_rows: int) -> Any:
        outputs = self._outputs()
        if self._strategy == "stratified":
            random = random_state_from(self.random_state)
            return self._one_or_all([random.multinomial(1, prior, n_rows).astype(np.float64) for _, prior in outputs])
        if self._strategy == "prior":
            shares = [prior for _, prior in outputs]
        elif self._strategy == "uniform":
            shares = [np.full(len(prior), 1 / len(prior)) for _, prior in outputs]
        else:
            chosen = zip(outputs, self._chosen_classes(outputs), strict=True)
            shares = [np.eye(1, len(output.prior), position)[0] for output, position in chosen]
        return self._one_or_all([row[None].repeat(n_rows, axis=0) for row in shares])

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithms of `predict_proba`.

        Parameters
        ----------
        X : any collection of n_samples rows
            Its values are not read.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or a list with one for each output
            The logarithms, which are minus infinity for a probability of 0.
        """
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(probabilities) if self.n_outputs_ == 1 else list(map(np.log, probabilities))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        X : any collection of n_samples rows, or None
            Its values are not read.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight in the score.

        Returns
        -------
        float
            The share of rows whose outputs are all right.
        """
        return super().score(rows_for(X, y), y, sample_weight)
