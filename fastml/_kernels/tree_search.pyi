from typing import Any

from .tree_columns import Columns
from .tree_targets import Targets

class Problem:
    def __init__(self, columns: Columns, targets: Targets, limits: Any, most_categories: int) -> None: ...
