import numpy as np

def add_penalty(products: np.ndarray, directions: np.ndarray, alphas: np.ndarray) -> np.ndarray: ...
def update_residuals(
    residuals: np.ndarray, products: np.ndarray, preconditioners: np.ndarray, steps: np.ndarray
) -> np.ndarray: ...
def move_and_turn(
    coefficients: np.ndarray,
    directions: np.ndarray,
    residuals: np.ndarray,
    preconditioners: np.ndarray,
    steps: np.ndarray,
    betas: np.ndarray,
) -> None: ...
