"""The share of the variance that each component explains."""

from typing import Any

import numpy as np

from .._core.validation.constraints import NONE, constrained, real
from ._axes import axes_or_new
from ._models import check_fitted_if_estimator, unsuitable_model_error, unwrap

_MAX_BARS = 60  # more are drawn as one outline, without gaps or markers


@constrained(share=[real(0, 1, "()"), NONE])
def explained_variance(model: Any, *, share: float | None = None, ax: Any = None) -> Any:
    """Draw each component's share of the variance as a bar, and their running total as a line.

    A good number of components is one after which the bars level off, or at which the total is high enough.

    Parameters
    ----------
    model : estimator
        A fitted model with `explained_variance_ratio_` from any library, such as `PCA` or `TruncatedSVD`. It may be a
        pipeline, or a search over one, whose last such step is drawn.
    share : float, default=None
        A total between 0 and 1 to mark, with the fewest components that exceed it. That is how many `PCA(share)` keeps.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.decomposition import PCA
    >>> model = PCA().fit([[3, 1], [3, -1], [-3, 1], [-3, -1]])
    >>> explained_variance(model).lines[0].get_ydata()
    array([0.9, 1. ])
    """
    transformers, last = unwrap(model)
    steps = [step for step in (*transformers, last) if hasattr(step, "explained_variance_ratio_")]
    if not steps:
        check_fitted_if_estimator(last)
        raise unsuitable_model_error("explained_variance", last, "explained_variance_ratio_", "Pass a PCA.")
    shares = np.asarray(steps[-1].explained_variance_ratio_, float)
    counts, totals, is_few = np.arange(1, len(shares) + 1), np.cumsum(shares), len(shares) <= _MAX_BARS

    ax = axes_or_new(ax)
    if is_few:
        ax.bar(counts, shares, color="C0", label="each component")
    else:
        ax.stairs(shares, np.arange(len(shares) + 1) + 0.5, fill=True, color="C0", label="each component")
    ax.plot(counts, totals, marker="o" if is_few else "", markersize=4, color="C1", label="running total")
    if share is not None:
        needed = int(np.searchsorted(totals, share, side="right")) + 1
        is_reached = needed <= len(shares)
        label = f"{needed} to exceed {100 * share:g}%" if is_reached else f"{100 * share:g}% is not reached"
        ax.axhline(share, color="grey", linestyle="--", linewidth=1, label=label)
        if is_reached:
            ax.axvline(needed, color="grey", linestyle="--", linewidth=1)
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, None))
    ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    ax.legend(loc="best")
    return ax
