"""A context in which BLAS and LAPACK use one thread, since their rounding depends on how many they use."""

import functools
import os
import threading
from typing import Any


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  its BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _OneThread:
    """The limit applies to the whole process, so the first thread to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.n_holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if self.n_holders == 0:
                self.limit = _libraries().limit(limits=1)
            self.n_holders += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.n_holders -= 1
            if self.n_holders == 0:
                self.limit.restore_original_limits()


one_blas_thread = _OneThread()
os.register_at_fork(after_in_child=one_blas_thread.reset)
