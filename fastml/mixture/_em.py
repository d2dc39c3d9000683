"""Expectation-maximisation: share the rows among the components, estimate each from its share, and repeat."""

import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.parallel.progress import Progress
from ._covariances import factors_of_covariances
from ._density import Mixture
from ._statistics import TOO_LARGE, estimate
from ._training_set import TrainingSet


class Run(NamedTuple):
    """Where a run of EM stands."""

    mixture: Mixture
    covariances: np.ndarray
    lower_bound: float  # the mean log-likelihood in the last E-step
    lower_bounds: tuple[float, ...] = ()  # that of each iteration
    has_converged: bool = False


class Log:
    """Prints the course of one run, in as much detail as `verbose` asks for."""

    def __init__(self, verbose: int, interval: int, number: int) -> None:
        self.verbose, self.interval = verbose, interval
        self.start = self.last = time.perf_counter()
        self._print(f"Initialization {number}")

    def iteration(self, number: int, change: float) -> None:
        if number % self.interval == 0:
            earlier, self.last = self.last, time.perf_counter()
            self._print(f"  Iteration {number}", f"\t time lapse {self.last - earlier:.5f}s\t ll change {change:.5f}")

    def end(self, run: Run) -> None:
        details = f" time lapse {time.perf_counter() - self.start:.5f}s\t lower bound {run.lower_bound:.5f}."
        self._print(f"Initialization {'converged' if run.has_converged else 'did not converge'}.", details)

    def _print(self, text: str, details: str = "") -> None:
        if self.verbose:
            print(text + details if self.verbose > 1 else text)


def expectation_maximization(
    training: TrainingSet, start: Run, reg_covar: float, max_iter: int, tol: float, log: Log
) -> Run:
    """Iterate until the mean log-likelihood changes by less than `tol`. An iteration is one pass over the rows."""
    mixture, covariances, bounds, has_converged = start.mixture, start.covariances, [start.lower_bound], False
    with Progress("EM", max_iter) as progress:
        for iteration in range(1, max_iter + 1):
            summarise = partial(training.expected_statistics, mixture)
            masses, means, covariances, log_likelihood = estimate(
                summarise, mixture.means, reg_covar, training.min_mass
            )
            if not math.isfinite(log_likelihood):
                raise ValueError(TOO_LARGE)
            factors = factors_of_covariances(mixture.covariance_type, covariances)
            mixture = Mixture(mixture.covariance_type, masses / masses.sum(), means, factors)
            bounds.append(float(log_likelihood / training.weight))
            log.iteration(iteration, change := bounds[-1] - bounds[-2])
            if has_converged := bool(abs(change) < tol):
                break
            progress.reach(iteration)
    run = Run(mixture, covariances, bounds[-1], tuple(bounds[1:]), has_converged)
    log.end(run)
    return run
