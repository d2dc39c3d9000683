from .binning import BinnedTable
from ..common.team import Team

class Search:
    def __init__(self, team: Team, table: BinnedTable) -> None: ...
