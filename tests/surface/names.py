"""Every public name and signature. `python -m tests.surface.names` adds new ones to promised.txt."""

import ast
import importlib
import inspect
import re
import sys
from pathlib import Path

import fastml
from tests.public import MODULES
from tests.saved.models import MODELS

PROMISED = Path(__file__).with_name("promised.txt")


def is_error(member):
    return inspect.isclass(member) and issubclass(member, Exception)


def signature(member):
    if not callable(member) or is_error(member):
        return ""
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(member).parameters.values()]
    text = str(inspect.Signature([each for each in parameters if each.name != "self"]))
    return re.sub(r"<class '([\w.]+)'>", r"\1", text)


def members(path, owner):
    """Of a class, or of an instance, which also has what it has learned."""
    kind = owner if inspect.isclass(owner) else type(owner)
    for name in dir(owner):
        if not name.startswith("_"):
            method = getattr(kind, name, None)
            yield f"{path}.{name}", signature(method) if inspect.isroutine(method) else ""


def current():
    """The signature of each name, which is empty if it is not called."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, member = f"{module.__name__}.{name}", getattr(module, name)
            found[path] = signature(member)
            if inspect.isclass(member) and not is_error(member):
                owner = MODELS[name][0]() if name in MODELS else member
                found.update(members(path, owner))
                found.update(members(f"{path}.tree_", owner.tree_) if hasattr(owner, "tree_") else {})
    sources = "".join(path.read_text("utf-8") for path in Path(fastml.__file__).parent.rglob("*.py"))
    found.update({f"variable {name}": "" for name in re.findall(r'environ\.get\("(\w+)"', sources)})
    found.update({f"setting {name}": "" for name in fastml.get_config()})
    return found | {f"scorer {name}": "" for name in fastml.metrics.get_scorer_names()}


def promised():
    return dict(re.findall(r"^([^(\n]+)(.*)$", PROMISED.read_text("utf-8"), re.MULTILINE))


def _parameters(text):
    """The positional ones in order, and the default of each by name, which is None if it has none."""
    listed = ast.parse(f"def function{text}: ...").body[0].args
    positional = [each.arg for each in listed.args]
    defaults = [*[None] * (len(positional) - len(listed.defaults)), *listed.defaults, *listed.kw_defaults]
    names = positional + [each.arg for each in listed.kwonlyargs]
    by_name = {name: default and ast.unparse(default) for name, default in zip(names, defaults, strict=True)}
    return positional, by_name | {stars: "" for stars, given in [("*", listed.vararg), ("**", listed.kwarg)] if given}


def still_serves(old, new):
    """Whether every call that one signature took means the same to the other."""
    if not (old and new):
        return old == new
    (old_order, before), (new_order, after) = _parameters(old), _parameters(new)
    return (
        old_order == (new_order if "*" in before else new_order[: len(old_order)])
        and all(name in after and default in (None, after[name]) for name, default in before.items())
        and all(after[name] is not None for name in after.keys() - before.keys())
    )


def broken(before, after):
    return [name + old for name, old in before.items() if not still_serves(old, after.get(name))]


if __name__ == "__main__":
    surface = current()
    if lost := broken(promised(), surface):
        sys.exit("These were promised, and must keep working:\n" + "\n".join(lost))
    PROMISED.write_text("".join(f"{name}{surface[name]}\n" for name in sorted(surface)), "utf-8")
