"""Reporting a fit to scikit-learn's callbacks, as a tree of tasks."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

from .bridge import sklearn_callbacks

# Under these names, scikit-learn keeps an estimator's callbacks, the task that it is part of, and that of its own fit.
CALLBACKS, _PARENT, _RUNNING = "_skl_callbacks", "_parent_callback_ctx", "_callback_fit_ctx"
_NO_REPORT = nullcontext()


class Task(NamedTuple):
    """A step of its owner's fit. If there are no callbacks it has no context, and does nothing."""

    owner: Any = None
    context: Any = None

    def part(self, name: str, **options: Any) -> "Task":
        """Return a subtask, with the options of scikit-learn's `subcontext`."""
        return self if self.context is None else Task(self.owner, self.context.subcontext(name, **options))

    def running(self, X: Any, y: Any, metadata: Any = None, fits: Any = None) -> AbstractContextManager[None]:
        """Return a context that reports the task's start and end, and passes the callbacks on to what it `fits`."""
        return _NO_REPORT if self.context is None else self._reported(fits, X=X, y=y, metadata=metadata)

    @contextmanager
    def _reported(self, inner: Any, **data: Any) -> Iterator[None]:
        with nullcontext() if inner is None else self.context.propagate_callback_context(inner):
            self.context.call_on_fit_task_begin(estimator=self.owner, **data)
            yield
            self.context.call_on_fit_task_end(estimator=self.owner, **data)


NO_TASK = Task()


def task_of(estimator: Any) -> Task:
    """Return the root task of the estimator's running fit."""
    return Task(estimator, vars(estimator)[_RUNNING]) if _RUNNING in vars(estimator) else NO_TASK


def needs_callback_context(state: dict[str, Any]) -> bool:
    """Return whether an estimator with these attributes has callbacks, and is not already inside its own fit."""
    return (CALLBACKS in state or _PARENT in state) and _RUNNING not in state


def with_callbacks(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a fitting method so that it runs as the root task, between the callbacks' setup and teardown."""
    tools = sklearn_callbacks()

    def fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(method).bind(self, *args, **kwargs).arguments
        weights = {} if given.get("sample_weight") is None else {"sample_weight": given["sample_weight"]}
        data = {"estimator": self, "X": given.get("X"), "y": given.get("y"), "metadata": given.get("params", weights)}
        context = tools.CallbackSupportMixin._init_callback_context(self, max_subtasks=self._count_subtasks())
        context.call_on_fit_task_begin(**data)
        result = method(self, *args, **kwargs)
        context.call_on_fit_task_end(**data, reconstruction_attributes={})
        return result

    return tools.with_callbacks(fit)
