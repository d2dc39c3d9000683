"""An estimator as a collapsible HTML diagram, for notebooks. It has no script, and the user's text is escaped."""

from html import escape
from typing import Any

from .compat.representation import default_parameters, format_value
from .validation.fitting import is_fitted

_MAX_PARTS = 100
_MAX_CHARACTERS = 300

# The colours are translucent, so that they suit both light and dark themes.
_STYLE = """<style>
.fastml-diagram {display: inline-block; max-width: 100%; overflow-x: auto; font: 13px/1.4 sans-serif;}
.fastml-diagram .box {border: 1px solid #8888; border-radius: 6px; min-width: 9em;}
.fastml-diagram summary {display: list-item; cursor: pointer; padding: .3em .7em; white-space: nowrap;
  border-radius: 5px; background: #f9a82533;}
.fastml-diagram summary > div {display: inline;}
.fastml-diagram .fitted > details > summary {background: #1e88e533;}
.fastml-diagram .parts {display: flex; gap: .7em; padding: .7em; justify-content: center; align-items: flex-start;}
.fastml-diagram .serial {flex-direction: column; align-items: center; gap: 0;}
.fastml-diagram .serial > * + *::before {content: "↓"; display: block; text-align: center;}
.fastml-diagram .label {text-align: center; opacity: .75; max-width: 22em; margin: auto; overflow-wrap: anywhere;}
.fastml-diagram table {margin: .3em .4em; border-collapse: collapse; font: 12px monospace; table-layout: auto;
  color: inherit;}
.fastml-diagram td {padding: .1em .3em; text-align: left; vertical-align: top;}
.fastml-diagram td + td {max-width: 30em; overflow-wrap: anywhere;}
.fastml-diagram .default {opacity: .6;}
</style>"""


def _text(text: str) -> str:
    """Return text that a notebook shows as it is. A dollar sign in an element of its own starts no formula."""
    cut = text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"
    return escape(cut).replace("$", "<span>$</span>")


def _one_line(value: Any) -> str:
    return format_value(value, width=float("inf"))


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def _is_named_step(item: Any) -> bool:
    if not isinstance(item, (list, tuple)) or len(item) < 2:
        return False
    return isinstance(item[0], str) and (item[1] is None or isinstance(item[1], str) or hasattr(item[1], "fit"))


def _parts(estimator: Any, parameters: dict[str, Any]) -> dict[str, list[tuple[str, Any]]]:
    """Return the labelled steps or inner estimators of a composite from any library, by the parameter that has them."""
    parts = {}
    for name, value in parameters.items():
        if name == "estimator" and hasattr(estimator, "best_estimator_"):
            parts[name] = [("best_estimator_", estimator.best_estimator_)]
        elif _is_estimator(value) or (name == "remainder" and value == "passthrough"):
            parts[name] = [(name, getattr(estimator, "named_transformers_", {}).get(name, value))]
        elif name in ("steps", "transformers", "transformer_list", "estimators") and isinstance(value, (list, tuple)):
            fitted = getattr(estimator, "named_transformers_", None) or getattr(estimator, "named_estimators_", {})
            if all(map(_is_named_step, value)):
                labels = [": ".join([step[0], *map(_one_line, step[2:])]) for step in value]
                parts[name] = [(label, fitted.get(step[0], step[1])) for label, step in zip(labels, value, strict=True)]
    return parts


def _parameter_table(cls: type, parameters: dict[str, Any]) -> str:
    """Return a table of the parameters, with those that differ from their defaults first."""
    defaults = default_parameters(cls)
    is_default = {name: name in defaults and repr(value) == repr(defaults[name]) for name, value in parameters.items()}
    rows = (
        f'<tr class="{"default" * is_default[name]}">'
        f"<td>{_text(name)}</td><td>{_text(_one_line(parameters[name]))}</td></tr>"
        for name in sorted(parameters, key=is_default.__getitem__)
    )
    return f"<table>{''.join(rows)}</table>"


def _state(estimator: Any) -> str:
    try:
        return "fitted" if is_fitted(estimator) else "unfitted"
    except (AttributeError, TypeError, ValueError):  # its steps are invalid, which `fit` will explain
        return "unfitted"


def _box(estimator: Any) -> str:
    if not _is_estimator(estimator):
        name = "passthrough" if estimator is None else estimator if isinstance(estimator, str) else repr(estimator)
        return f'<div class="box label">{_text(name)}</div>'
    parameters = estimator.get_params(deep=False)
    parts = _parts(estimator, parameters)
    inner = [part for name in sorted(parts, key="remainder".__eq__) for part in parts[name]]
    boxes = [f'<div><div class="label">{_text(label)}</div>{_box(part)}</div>' for label, part in inner[:_MAX_PARTS]]
    if len(inner) > _MAX_PARTS:
        boxes.append(f'<div class="label">and {len(inner) - _MAX_PARTS:,} more</div>')
    table = _parameter_table(type(estimator), {name: value for name, value in parameters.items() if name not in parts})
    state = _state(estimator)
    return (
        f'<div class="box {state}"><details><summary title="{state}">'
        f"<div>{_text(type(estimator).__name__)}</div></summary>"
        f"{table}</details>"
        + (f'<div class="parts {"serial" * ("steps" in parts)}">{"".join(boxes)}</div>' if boxes else "")
        + "</div>"
    )


def html_diagram(estimator: Any) -> str:
    """Return nested boxes for an estimator and its steps. A click on a box's name shows its parameters."""
    return f'{_STYLE}<div class="fastml-diagram">{_box(estimator)}</div>'
