"""A Griffe extension that rewrites numpydoc docstrings as Markdown, for the API reference.

Griffe's own parser drops whatever follows the braces in a type such as `{"auto", "full"} or int, default=None`, and
takes the first choice for the default. Here each type stays as it was written.
"""

import re
import textwrap
from typing import Any

import griffe

HEADING = re.compile(r"\n\n(\w[\w ]*)\n-{3,}\n")
ENTRY = re.compile(r"^(\S.*)((?:\n(?: .*)?$)*)", re.MULTILINE)  # a line, and the indented lines below it
DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
FIELD_SECTIONS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}


def _fields(body: str) -> str:
    """Return a definition list of entries such as `name : type`, each above its indented description."""
    items = []
    for head, description in ENTRY.findall(body):
        name, _, kind = head.partition(" : ")
        term = f"`{name}` : *{kind.replace('*', '&ast;')}*" if kind else f"`{name}`"
        text = re.sub(  # a dictionary's keys may be listed in the same form
            r"(?:^[\w, ]+ : .*(?:\n {4}.*)+\n?)+",
            lambda nested: f"\n{_fields(nested[0])}\n",
            textwrap.dedent(description).strip(),
            flags=re.MULTILINE,
        )
        items.append(f"{term}\n:   {textwrap.indent(text, '    ').strip()}")
    return "\n\n".join(items)


def _see_also(body: str, paths: dict[str, str]) -> str:
    """Return a list in which each public name links to its entry."""

    def link(name: str) -> str:
        path = paths.get(name.rpartition(".")[2]) if name not in paths else paths[name]
        return f"[`{name}`][{path}]" if path and not name.startswith(("sklearn.", "scipy.")) else f"`{name}`"

    items = []
    for head, rest in ENTRY.findall(body):
        names, _, description = " ".join((head + rest).split()).partition(" : ")
        items.append(f"- {', '.join(map(link, names.split(', ')))}" + f": {description}" * bool(description))
    return "\n".join(items)


def as_markdown(docstring: str, paths: dict[str, str]) -> str:
    """Return a numpydoc docstring as Markdown. `paths` has the full public name for each name that may be linked."""
    docstring = re.sub(r"\[(\d+)\]_", r"&#91;\1&#93;", docstring)  # two citations in a row would read as a link
    docstring = re.sub(r'("\w+)<(\w+)>', r"\1&lt;\2&gt;", docstring)  # and a key such as "test_<name>" as HTML
    summary, *sections = HEADING.split(docstring)
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in FIELD_SECTIONS:
            body = _fields(body)
        elif title == "See Also":
            body = _see_also(body, paths)
        elif title == "References":
            body = re.sub(r"^\.\. \[(\d+)\]", r"\1.", body, flags=re.MULTILINE)
        parts += [f'<p class="docstring-section">{title}</p>', body]
    return DOCTEST.sub(r"```pycon\n\g<0>\n```", "\n\n".join(parts))


def _public_paths(module: griffe.Module) -> dict[str, str]:
    """Return the full name of everything in `__all__`, here and in the public modules below, by short and full name."""
    paths = {key: f"{module.path}.{name}" for name in module.exports or [] for key in (name, f"{module.path}.{name}")}
    for name, member in module.members.items():
        if isinstance(member, griffe.Module) and not name.startswith("_"):
            paths = _public_paths(member) | paths
    return {str(key): path for key, path in paths.items()}


def _definitions(parent: griffe.Object) -> list[griffe.Object]:
    """Return an object, and all that is defined within it."""
    children = [member for member in parent.members.values() if isinstance(member, griffe.Object)]
    return [parent, *(each for child in children for each in _definitions(child))]


def _inherited_docstring(method: griffe.Object) -> griffe.Docstring | None:
    """Return the docstring of the nearest method that this one overrides, as `help` does."""
    if not (method.is_function and isinstance(method.parent, griffe.Class)):
        return None
    overridden = (base.members.get(method.name) for base in method.parent.mro())
    return next((each.docstring for each in overridden if each and each.docstring), None)


class MarkdownDocstrings(griffe.Extension):
    """Rewrites every docstring of a package once it is loaded."""

    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        paths = _public_paths(pkg)
        docstrings = [(member, member.docstring or _inherited_docstring(member)) for member in _definitions(pkg)]
        for member, docstring in docstrings:
            if docstring:
                member.docstring = griffe.Docstring(as_markdown(docstring.value, paths), parent=member)
