"""What ran on which library, why, and for how long."""

import functools
import inspect
import textwrap
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from .._conversion.counterparts import FASTML, SKLEARN

_TIMED_METHODS = (
    *("fit", "partial_fit", "fit_predict", "fit_transform", "transform"),
    *("predict", "predict_proba", "decision_function", "score_samples"),
)
_REASON_WIDTH = 120


@dataclass
class Call:
    """A call in progress. Whoever makes it may still change its library."""

    name: str
    library: str
    reason: str = ""
    nested_seconds: float = 0


class _Running(threading.local):
    def __init__(self) -> None:
        self.calls: list[Call] = []


class Report:
    """Counts calls and their time, less that of the counted calls which they make."""

    def __init__(self) -> None:
        self.is_on = False
        self.counts: Counter[tuple[str, str, str]] = Counter()
        self.seconds: dict[tuple[str, str, str], float] = {}
        self._running, self._lock = _Running(), threading.Lock()
        self._watched: dict[type, str] = {}

    def timing(self, name: str, library: str, reason: str = "") -> AbstractContextManager[Call]:
        call = Call(name, library, reason)
        return self._timed(call) if self.is_on else nullcontext(call)

    @contextmanager
    def _timed(self, call: Call) -> Iterator[Call]:
        calls, start = self._running.calls, time.perf_counter()
        calls.append(call)
        try:
            yield call
        finally:
            seconds = time.perf_counter() - start
            calls.pop()
            if calls:
                calls[-1].nested_seconds += seconds
            self.add(call, seconds - call.nested_seconds, is_new=not calls or calls[-1].name != call.name)

    def add(self, call: Call, seconds: float, is_new: bool = True) -> None:
        """Count a call, unless it is part of another of the same estimator, and add its time."""
        key = call.name, call.library, textwrap.shorten(call.reason, _REASON_WIDTH, placeholder=" ...")
        with self._lock:
            self.counts[key] += is_new
            self.seconds[key] = self.seconds.get(key, 0) + seconds

    def watch(self, member: Any, reason: str) -> None:
        """Time one of scikit-learn's estimators that is not accelerated, by wrapping its methods in place."""
        if self.is_on and isinstance(member, type) and hasattr(member, "fit") and member not in self._watched:
            self._watched[member] = reason
            for name in _TIMED_METHODS:
                owner = next((cls for cls in member.__mro__ if name in vars(cls)), None)
                method: Any = owner and vars(owner)[name]
                if inspect.isfunction(method) and not hasattr(method, "_is_timed"):
                    setattr(owner, name, self._timed_method(method))
                elif inspect.isfunction(getattr(method, "fn", None)) and not hasattr(method.fn, "_is_timed"):
                    method.fn = self._timed_method(method.fn)  # of a method that only some instances have

    def _timed_method(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def timed(estimator: Any, *args: Any, **kwargs: Any) -> Any:
            watched = next((cls for cls in type(estimator).__mro__ if cls in self._watched), None)
            if watched is None or hasattr(type(estimator), "_unaccelerated"):
                return method(estimator, *args, **kwargs)
            reason = self._watched[watched] if watched is type(estimator) else f"a subclass of {watched.__name__}"
            with self.timing(type(estimator).__name__, SKLEARN, reason):
                return method(estimator, *args, **kwargs)

        vars(timed)["_is_timed"] = True
        return timed

    def __reduce__(self) -> str:
        """Pickle by name. joblib sends its workers the timed methods of the program's classes, which refer to it."""
        return "REPORT"

    def __str__(self) -> str:
        if not self.seconds:
            return "fastml.accel: no estimator ran."
        rows = [("estimator or function", "ran on", "calls", "seconds", "why")]
        for key in sorted(self.seconds, key=self.seconds.__getitem__, reverse=True):
            library = FASTML if key[1] == FASTML else "scikit-learn"
            rows.append((key[0], library, f"{self.counts[key]:,}", f"{self.seconds[key]:.3f}", key[2]))
        width = max(len(row[0]) for row in rows)
        lines = (f"{name:{width}}  {on:12}  {calls:>7}  {seconds:>9}  {why}" for name, on, calls, seconds, why in rows)
        return "\n".join(["fastml.accel report", *map(str.rstrip, lines)])


REPORT = Report()
