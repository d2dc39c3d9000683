"""The line search of Moré and Thuente (1994), which finds a step that meets the strong Wolfe conditions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# These are L-BFGS-B's settings, so that a fit takes scikit-learn's steps.
_SUFFICIENT_DECREASE, _CURVATURE, _MIN_WIDTH = 1e-3, 0.9, 0.1
_MIN_GROWTH, _MAX_GROWTH, _SHRINKAGE = 1.1, 4.0, 0.66
_MAX_TRIALS, MAX_STEP = 50, 1e10


class Trial(NamedTuple):
    """The function at one step along the line. The numbers are NumPy's, so that dividing by 0 raises no error."""

    step: np.float64
    value: np.float64
    slope: np.float64

    def tilted(self, slope: np.float64) -> "Trial":
        """Return the trial as it would be if a line of this slope were subtracted from the function."""
        return Trial(self.step, self.value - self.step * slope, self.slope - slope)


def wolfe_search(evaluate: Callable[[np.float64], Trial], start: Trial, step: np.float64) -> bool:
    """Search from a first step, and return whether the last trial that was evaluated is acceptable."""
    required = _SUFFICIENT_DECREASE * start.slope
    best = other = start  # once the minimum is bracketed, it lies between these two
    is_bracketed = has_levelled = False
    low, high, widths = np.float64(0), step * (1 + _MAX_GROWTH), (2 * MAX_STEP, MAX_STEP)
    for _ in range(_MAX_TRIALS):
        trial = evaluate(step)
        has_decreased = trial.value <= start.value + step * required
        if has_decreased and (abs(trial.slope) <= -_CURVATURE * start.slope or (step == MAX_STEP and trial.slope < 0)):
            return True
        if is_bracketed and _is_exhausted(step, low, high):
            return True
        has_levelled |= bool(has_decreased and trial.slope >= 0)
        tilt = required * (not has_levelled and not has_decreased and trial.value <= best.value)
        step, best, other, is_bracketed = _interpolate(
            best.tilted(tilt), other.tilted(tilt), trial.tilted(tilt), is_bracketed, low, high
        )
        best, other = best.tilted(-tilt), other.tilted(-tilt)
        if is_bracketed:
            low, high = min(best.step, other.step), max(best.step, other.step)
            step = (low + high) / 2 if high - low >= _SHRINKAGE * widths[0] else step
            widths = widths[1], high - low
            step = best.step if _is_exhausted(step, low, high) else step
        else:
            low, high = step + _MIN_GROWTH * (step - best.step), step + _MAX_GROWTH * (step - best.step)
        if not step >= 0:
            return False
        step = min(step, np.float64(MAX_STEP))
    return False


def _is_exhausted(step: np.float64, low: np.float64, high: np.float64) -> bool:
    return bool(step <= low or step >= high or high - low <= _MIN_WIDTH * high)


def _cubic_minimum(a: Trial, b: Trial) -> np.float64:
    """Return where the cubic with two trials' values and slopes has its local minimum, or NaN if it has none."""
    theta = 3 * (a.value - b.value) / (b.step - a.step) + a.slope + b.slope
    size = max(abs(theta), abs(a.slope), abs(b.slope))
    gamma = np.copysign(size * np.sqrt((theta / size) ** 2 - a.slope / size * (b.slope / size)), b.step - a.step)
    return a.step + (b.step - a.step) * (gamma - a.slope + theta) / (2 * gamma - a.slope + b.slope)


def _interpolate(
    best: Trial, other: Trial, trial: Trial, is_bracketed: bool, low: np.float64, high: np.float64
) -> tuple[np.float64, Trial, Trial, bool]:
    """Return the next step, the interval's new ends, and whether they bracket a minimum: the paper's four cases."""
    span = trial.step - best.step
    if trial.value > best.value:
        cubic = _cubic_minimum(best, trial)
        quadratic = best.step + span * best.slope / (best.slope - (trial.value - best.value) / span) / 2
        is_cubic_nearer = abs(cubic - best.step) < abs(quadratic - best.step)
        return cubic if is_cubic_nearer else (cubic + quadratic) / 2, best, trial, True

    cubic, secant = _cubic_minimum(trial, best), trial.step - span * trial.slope / (trial.slope - best.slope)

    def reach(step: np.float64) -> np.float64:
        return abs(step - trial.step)

    if trial.slope * np.sign(best.slope) < 0:
        return max(secant, cubic, key=reach), trial, best, True
    limit = high if span > 0 else low
    if abs(trial.slope) >= abs(best.slope):
        return _cubic_minimum(trial, other) if is_bracketed else limit, trial, other, is_bracketed
    cubic = cubic if (cubic - trial.step) * span > 0 else limit
    if is_bracketed:
        return min(secant, cubic, trial.step + _SHRINKAGE * (other.step - trial.step), key=reach), trial, other, True
    return min(max(max(secant, cubic, key=reach), low), high), trial, other, False
