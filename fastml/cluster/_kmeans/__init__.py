"""K-Means.

From the top down:

- `_estimator` checks the input, and keeps the best of several runs. `_base` has what needs only the centres.
- `_training_set` is what a fit needs from its rows, wherever they lie.
- `_seeding` chooses starting centres by k-means++, and `_lloyd` improves them.
- `_partition` keeps the rows' labels and the clusters' sums.
- `_assignment` finds each row's nearest centre, by the copies that `_screens` keeps, and `_points` measures rows.

The `_distributed` files do the same on Dask, where k-means|| replaces k-means++. `_minibatch_estimator` and
`_minibatch` stand in for `_estimator` and `_lloyd` when the centres are fitted to small batches.
"""

from ._estimator import KMeans, k_means
from ._minibatch_estimator import MiniBatchKMeans
from ._seeding import kmeans_plusplus

__all__ = ["KMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"]
