"""A progress bar that appears only once a call has run for a while."""

import sys
import time
from typing import Any

from ..config import setting

DELAY_SECONDS = 2.0


def _is_wanted() -> bool:
    if setting("progress") != "auto":
        return bool(setting("progress"))
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A context that counts steps towards a total, and starts to draw after `DELAY_SECONDS`."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._due = time.monotonic() + DELAY_SECONDS
        self._bar: Any = None

    def reach(self, done: int, note: str = "") -> None:
        """Record that `done` steps are complete. A note, such as the current loss, is shown after the time left."""
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(done - self._bar.n)
        elif done < self._total and time.monotonic() >= self._due and _is_wanted():
            self._bar = self._open_bar(done, note)

    def _open_bar(self, done: int, note: str) -> Any:
        import threading

        from tqdm import tqdm

        class Bar(tqdm):  # without tqdm's monitor thread and multiprocessing lock, which would outlive the call
            monitor_interval = 0
            _lock = threading.RLock()

        layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        return Bar(desc=self._label, total=self._total, initial=done, postfix=note, leave=False, bar_format=layout)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()
