"""What a case of the sweep is, and the cases of an estimator's methods."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..workload import Library
from .tables import FORMS, Data, table


def mean_size(answer: Any) -> float:
    """Return the mean absolute value of an array, table or sparse matrix, or of the first item of a tuple."""
    values = answer[0] if isinstance(answer, tuple) else answer
    if sparse.issparse(values):
        return float(np.nansum(np.abs(values.tocsr().data)) / np.prod(values.shape))
    return float(np.nanmean(np.abs(np.asarray(values, float))))


class Case(NamedTuple):
    """One call, in both libraries.

    `prepare` does what is not timed, such as reading data or fitting, and returns the call that is. `figure` reduces
    that call's answer to a number on which the libraries should agree within 2 %.
    """

    subject: str  # the public class or function
    option: str
    form: str
    prepare: Callable[[Library], Callable[[], Any]]
    figure: Callable[[Any], float] = mean_size


def written(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={getattr(value, '__name__', None) or repr(value)}" for name, value in options.items())


def estimator_cases(
    path: str,
    option_sets: Sequence[dict[str, Any]],
    *,
    n_rows: int,
    methods: Sequence[str] = ("fit",),
    forms: Sequence[str] = FORMS,
    target: str | None = None,
    fixed: dict[str, Any] | None = None,
    data: Callable[[str, int], Data] = table,
    figure: Callable[[Any, Data], float] | None = None,
) -> list[Case]:
    """Return a case for each set of options, method and form of an estimator such as "tree.DecisionTreeRegressor".

    `target` is "labels" or "targets", and `fixed` holds options too dull to print. `figure` reduces a fitted model and
    its data to a number; by default it is the model's score, or the mean size of what it transforms.
    """
    module, name = path.rsplit(".", 1)

    def arguments(form: str) -> tuple[Any, ...]:
        rows = data(form, n_rows)
        return (rows.X, getattr(rows, target)) if target else (rows.X,)

    def prepare(options: dict[str, Any], method: str, form: str, library: Library) -> Callable[[], Any]:
        make, given = functools.partial(getattr(getattr(library, module), name), **fixed or {}), arguments(form)
        if method.startswith("fit"):
            return lambda: getattr(make(**options), method)(*given)
        return functools.partial(getattr(make(**options).fit(*given), method), given[0])

    def of_model(form: str, model: Any) -> float:
        if figure:
            return figure(model, data(form, n_rows))
        given = arguments(form)
        return model.score(*given) if hasattr(model, "score") else mean_size(model.transform(given[0]))

    return [
        Case(
            name,
            ", ".join(filter(None, [written(options), method])),
            form,
            functools.partial(prepare, options, method, form),
            functools.partial(of_model, form) if method == "fit" else mean_size,
        )
        for options in option_sets
        for method in methods
        for form in forms
    ]
