from .binning import BinnedTable
from .gradients import Gradients
from .partition import Partition

class Grower:
    def __init__(
        self,
        table: BinnedTable,
        gradients: Gradients,
        training: Partition,
        validation: Partition | None,
        parameters: object,
    ) -> None: ...
    def grow(self, output: int) -> tuple[bytes, bytes]: ...
