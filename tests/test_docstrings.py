"""`help()` on any public name stands alone. numpydoc's validator checks the form."""

import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

from fastml.base import BaseEstimator
from tests.public import public_members
from tests.saved.models import FOLDER
from tests.saved.pickles import read

# The summary follows the opening quotes, and a short docstring needs no second paragraph.
NEVER_NEEDED = {"GL01", "ES01", "RT02"}
EXAMPLES, SEE_ALSO = "EX01", "SA01"


def faults(path, member):
    """Estimators need every section, and other classes and functions an example."""
    excused = set(NEVER_NEEDED)
    if not (inspect.isclass(member) and issubclass(member, BaseEstimator)):
        excused.add(SEE_ALSO)
    if path not in MEMBERS or (inspect.isclass(member) and issubclass(member, BaseException)):
        excused.add(EXAMPLES)
    if inspect.isdatadescriptor(member):
        excused.add("RT01")
    return [f"{path}: {code} {message}" for code, message in validate(path)["errors"] if code not in excused]


def own_methods(cls):
    """The public methods and properties that fastml defines, inherited ones too."""
    for name in dir(cls):
        member = getattr(cls, name, None)
        function = member.fget if isinstance(member, property) else member
        is_ours = inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith("fastml")
        if is_ours and not name.startswith("_"):
            yield name, member


MEMBERS = public_members()
CLASSES = {path: member for path, member in MEMBERS.items() if inspect.isclass(member)}
METHODS = {member: f"{path}.{name}" for path, cls in CLASSES.items() for name, member in own_methods(cls)}


@pytest.mark.parametrize("path", MEMBERS)
def test_a_class_or_function_is_documented_in_full(path):
    assert faults(path, MEMBERS[path]) == []


@pytest.mark.parametrize("method", METHODS, ids=METHODS.get)
def test_a_method_is_documented_in_full(method):
    assert faults(METHODS[method], method) == []


@pytest.mark.parametrize("path", [path for path, cls in CLASSES.items() if issubclass(cls, BaseEstimator)])
def test_every_fitted_attribute_is_described(path):
    cls, fitted = CLASSES[path], set()
    for saved in FOLDER.glob(f"format-*/{cls.__name__}[-.]*pickle"):
        model = read(saved)[0]
        fitted |= {name for name in vars(model) if re.fullmatch(r"[a-z]\w*_", name) and type(model) is cls}
    described = {one.name for one in NumpyDocString(inspect.getdoc(cls))["Attributes"] if one.desc}
    assert fitted - described == set()
