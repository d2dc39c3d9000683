import importlib
import pickle

import pytest

from tests.surface.names import MODULES, broken, current, promised


def test_what_was_promised_still_works_and_nothing_is_public_by_accident():
    surface = current()
    assert broken(promised(), surface) == []
    assert surface == promised(), "make it private, or promise it for ever with `python -m tests.surface.names`"


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("(X, y=None, *, k=1)", "(X, y=None, z=2, *, j=0, k=1, **more)", True),
        ("(X, *, k)", "(X, k=1)", True),
        ("(*steps, **options)", "(*parts, k=1, **more)", True),
        ("(X, y=None)", "(y, X=None)", False),
        ("(X, y=None)", "(X, *, y=None)", False),
        ("(X, y=None)", "(X, y)", False),
        ("(X, *, k=1)", "(X, *, k=2)", False),
        ("(X, *, k=1)", "(X, *, j=1)", False),
        ("(X)", "(X, *, k)", False),
        ("(X, **options)", "(X)", False),
        ("(*steps)", "(first=None, *steps)", False),
        ("(X)", "", False),
        ("(X)", None, False),
        ("", None, False),
    ],
)
def test_a_change_that_breaks_a_call_is_noticed(old, new, is_kept):
    assert (broken({"name": old}, {"name": new}) == []) == is_kept


@pytest.mark.parametrize("module", MODULES)
def test_a_module_lists_only_public_names_and_they_pickle_as_such(module):
    module = importlib.import_module(module)
    listed = {name for name in dir(module) if not name.startswith("_")}
    submodules = {path.removeprefix(f"{module.__name__}.") for path in MODULES}
    assert listed - submodules == set(module.__all__) - submodules
    for member in filter(callable, (getattr(module, name) for name in module.__all__)):
        assert member.__module__ in MODULES
        assert pickle.loads(pickle.dumps(member)) is member
