import numpy as np

from .losses import LossSettings
from .products import Products

def add_loss_and_gradient(
    products: Products,
    loss: LossSettings,
    targets: np.ndarray,
    weights: np.ndarray | None,
    intercepts: np.ndarray,
    totals: np.ndarray,
    gradient: np.ndarray | None,
    derivatives: np.ndarray | None = None,
) -> bool: ...
