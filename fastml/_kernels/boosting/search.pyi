from ..common.team import Team
from .binning import BinnedTable

class Search:
    def __init__(self, team: Team, table: BinnedTable) -> None: ...
