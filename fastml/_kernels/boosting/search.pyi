from .binning import BinnedTable
from .team import Team

class Search:
    def __init__(self, team: Team, table: BinnedTable) -> None: ...
