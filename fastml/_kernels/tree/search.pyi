from typing import Any

from .columns import Columns
from .targets import Targets

class Problem:
    def __init__(self, columns: Columns, targets: Targets, limits: Any, most_categories: int) -> None: ...
