"""Writes docs/api/ from the docstrings: python docs/reference.py"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import fastml
from fastml.base import BaseEstimator

FOLDER = Path(__file__).parent / "api"
MODULES = ["fastml", *(f"fastml.{name}" for name in fastml._PUBLIC_MODULES)]
INTRODUCTION = """# API reference

Built from the docstrings by `docs/reference.py`. These names are [what is public](../../README.md#compatibility).
Every estimator also has the methods of [BaseEstimator](fastml.base.md#baseestimator), of which `set_fit_request` and
its like exist only where that method takes metadata.
"""


def signature(member: Any) -> str:
    """Without annotations, since the docstrings say what is taken."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(member).parameters.values()]
    return re.sub(
        r"<class '([\w.]+)'>", r"\1", str(inspect.Signature([p for p in parameters if p.name not in ("self", "cls")]))
    )


def as_markdown(docstring: str) -> str:
    """Its sections are indented plain text, so they stay as they are."""
    prose, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring)
    pairs = zip(sections[::2], sections[1::2], strict=True)
    return "\n\n".join([prose, *(f"**{title}**\n\n```text\n{body}\n```" for title, body in pairs)])


def methods(kind: type) -> str:
    lines = []
    for name in dir(kind):
        method = inspect.getattr_static(kind, name)
        is_common = kind is not BaseEstimator and (name in vars(BaseEstimator) or name.endswith("_request"))
        method = getattr(method, "method", method)  # one that only some parameters make available
        method = getattr(method, "__func__", method)  # a class method
        if inspect.isfunction(method) and not name.startswith("_") and not is_common:
            summary = " ".join((inspect.getdoc(getattr(kind, name, method)) or "").partition("\n\n")[0].split())
            lines.append(f"- `{name}{signature(method)}`" + f": {summary}" * bool(summary))
    return "\n".join(["**Methods**", "", *lines]) if lines else ""


def entry(name: str, member: Any) -> str:
    is_error = isinstance(member, type) and issubclass(member, Exception)
    parts = [
        f"## {name}",
        "" if is_error else f"`{name}{signature(member)}`",
        as_markdown(inspect.getdoc(member) or ""),
    ]
    return "\n\n".join(filter(None, [*parts, methods(member) if isinstance(member, type) and not is_error else ""]))


def pages() -> dict[str, str]:
    written, index = {}, [INTRODUCTION]
    for module in map(import_module, MODULES):
        page, names = f"{module.__name__}.md", sorted(n for n in module.__all__ if callable(getattr(module, n)))
        entries = [entry(name, getattr(module, name)) for name in names]
        written[page] = "\n\n".join([f"# {module.__name__}", inspect.getdoc(module) or "", *entries]) + "\n"
        index.append(f"- [{module.__name__}]({page}): " + ", ".join(f"[{n}]({page}#{n.lower()})" for n in names))
    return written | {"README.md": "\n".join(index) + "\n"}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
