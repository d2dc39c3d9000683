import numpy as np

from ..common.team import Team

class Gradients:
    def __init__(
        self,
        team: Team,
        loss: object,
        y: np.ndarray,
        raw: np.ndarray,
        weights: np.ndarray | None,
        with_derivatives: bool,
    ) -> None: ...
    def evaluate(self) -> float: ...
