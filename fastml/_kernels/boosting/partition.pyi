import numpy as np

from ..common.team import Team

class Partition:
    def __init__(self, team: Team, codes: np.ndarray, raw: np.ndarray) -> None: ...
