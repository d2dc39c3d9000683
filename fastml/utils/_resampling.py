"""The same random rows of several arrays. A seed gives the rows that it does in scikit-learn."""

from typing import Any

import numpy as np

from .._core.data.indexing import row_count, take_rows
from .._core.data.sampling import stratified_sample
from .._core.validation.arrays import check_same_length, check_weights
from .._core.validation.constraints import ARRAY, BOOL, NONE, SEED, constrained, integer, random_state_from
from .._core.validation.sparse import is_sparse


@constrained(
    replace=[BOOL], n_samples=[integer(1), NONE], random_state=SEED, stratify=[ARRAY, NONE], sample_weight=[ARRAY, NONE]
)
def resample(
    *arrays: Any,
    replace: bool = True,
    n_samples: int | None = None,
    random_state: Any = None,
    stratify: Any = None,
    sample_weight: Any = None,
) -> Any:
    """Draw the same random rows from each of several arrays. By default, that is one bootstrap sample.

    A seed gives the same rows as it does in scikit-learn.

    Parameters
    ----------
    *arrays : arrays, lists, tables, series or sparse matrices
        Collections with equally many rows. Dask input is refused.
    replace : bool, default=True
        Whether a row may be drawn more than once.
    n_samples : int, default=None
        How many rows to draw. None draws as many as there are, which is the most that is possible without `replace`.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same rows in every call, and None uses NumPy's global generator.
    stratify : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
        Class labels whose proportions the sample keeps.
    sample_weight : array-like of shape (n_rows,), default=None
        Non-negative numbers to which the rows' chances are proportional. They need `replace`, and no `stratify`.

    Returns
    -------
    list or one collection
        A copy of the drawn rows of each argument, in its own kind of container. Sparse matrices become CSR. One
        argument gives its sample alone, and none gives None.

    See Also
    --------
    shuffle : Puts all the rows in random order.
    fastml.model_selection.train_test_split : Splits the rows in two.

    Examples
    --------
    >>> from fastml.utils import resample
    >>> resample([1, 2, 3], ["a", "b", "c"], n_samples=4, random_state=0)
    [[1, 2, 1, 2], ['a', 'b', 'a', 'b']]
    """
    if not arrays:
        return None
    if is_sparse(stratify):
        raise TypeError("Sparse data was passed for stratify, but dense data is required. Use stratify.toarray().")
    lengths = {f"array {position}": row_count(array) for position, array in enumerate(arrays) if array is not None}
    check_same_length(**lengths, **({} if stratify is None else {"stratify": row_count(stratify)}))
    n_rows, random = row_count(arrays[0]), random_state_from(random_state)
    n_samples = n_rows if n_samples is None else n_samples
    if n_samples > n_rows and not (replace and n_rows):
        raise ValueError(f"Cannot sample {n_samples} out of arrays with dim {n_rows} when replace is {replace}.")
    if sample_weight is not None and (not replace or stratify is not None):
        needed = "stratify=None" if replace else "replace=True"
        raise NotImplementedError(f"Resampling with sample_weight is only implemented for {needed}.")

    if stratify is not None:
        rows = stratified_sample(stratify, n_samples, replace, random)
    elif not replace:
        rows = random.permutation(n_rows)[:n_samples]
    else:
        weights = check_weights(sample_weight, n_rows)
        rows = random.choice(n_rows, n_samples, p=None if weights is None else weights / np.sum(weights))
    samples = [take_rows(array, rows) for array in arrays]
    return samples[0] if len(samples) == 1 else samples


@constrained(random_state=SEED, n_samples=[integer(1), NONE])
def shuffle(*arrays: Any, random_state: Any = None, n_samples: int | None = None) -> Any:
    """Return copies of several arrays with their rows in the same random order.

    A seed gives the same order as it does in scikit-learn.

    Parameters
    ----------
    *arrays : arrays, lists, tables, series or sparse matrices
        Collections with equally many rows. Dask input is refused.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same order in every call, and None uses NumPy's global generator.
    n_samples : int, default=None
        How many of the shuffled rows to keep. None keeps all.

    Returns
    -------
    list or one collection
        A shuffled copy of each argument, in its own kind of container. Sparse matrices become CSR. One argument gives
        its copy alone, and none gives None.

    See Also
    --------
    resample : Also draws with replacement, by class or by weight.

    Examples
    --------
    >>> from fastml.utils import shuffle
    >>> shuffle([1, 2, 3], ["a", "b", "c"], random_state=0)
    [[3, 2, 1], ['c', 'b', 'a']]
    """
    return resample(*arrays, replace=False, n_samples=n_samples, random_state=random_state)
