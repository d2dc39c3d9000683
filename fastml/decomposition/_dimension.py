"""The number of components by Minka's "Automatic choice of dimensionality for PCA" (2000)."""

import math

import numpy as np

from .._core.parallel.blocks import checkpoint


def most_probable_rank(values: np.ndarray, n_rows: int, negligible: float) -> int:
    """Return the rank, from 1 to d - 1, with the most evidence by Laplace's approximation.

    `values` are all d singular values. Those up to `negligible` times the largest count as 0.
    """
    d = len(values)
    if d == 1 or values[0] == 0:
        return 1
    variances, floor = (values / values[0]) ** 2, negligible**2  # a common factor shifts every rank's evidence alike
    tails, log_n = np.cumsum(variances[::-1])[::-1], math.log(n_rows)
    evidence, prior, log_gaps, log_inverse_gaps = [], 0.0, 0.0, 0.0
    with np.errstate(divide="ignore"):
        for rank in range(1, min(int((variances > floor).sum()) + 1, d)):
            checkpoint()
            kept, last, noise = variances[:rank], variances[rank - 1], max(tails[rank] / (d - rank), floor)
            n_angles, freedom = d * rank - rank * (rank + 1) / 2, (d - rank + 1) / 2
            prior += math.lgamma(freedom) - freedom * math.log(math.pi) - math.log(2)
            likelihood = -n_rows / 2 * (np.log(kept).sum() + (d - rank) * math.log(noise))
            # The Hessian has a factor for each pair i < j with i kept. Only those with j dropped change with the rank.
            log_gaps += np.log(last - variances[rank:]).sum()
            log_inverse_gaps += np.log(1 / last - 1 / kept[:-1]).sum()
            against_noise = (d - rank) * np.log((1 / noise - 1 / kept).clip(0)).sum()
            log_determinant = log_gaps + log_inverse_gaps + against_noise + n_angles * log_n
            volume = (n_angles + rank) * math.log(2 * math.pi) - log_determinant - rank * log_n
            evidence.append(prior + likelihood + volume / 2)
    return int(np.argmax(evidence)) + 1
