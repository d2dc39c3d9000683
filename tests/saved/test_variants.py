import pickle
import re
from importlib import import_module

import pytest

import fastml
from fastml.base import BaseEstimator
from tests.saved.models import FOLDER
from tests.saved.pickles import layout, read
from tests.saved.variants import BY_FILE_NAME, VARIANTS
from tests.twins import assert_same

PATHS = sorted(FOLDER.glob("format-*/*-*.pickle"))


def for_each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.parent.name + path.stem)


@pytest.mark.kernels
@for_each(PATHS)
def test_a_saved_variant_gives_its_answers(path):
    (model, answers, _), variant = read(path), BY_FILE_NAME[path.stem]
    assert_same(variant.ask(model), answers, rtol=1e-5 if variant.is_float32 else 1e-12)


@pytest.mark.kernels
@for_each([path for path in PATHS if BY_FILE_NAME[path.stem].resume])
def test_a_saved_variant_goes_on_learning_as_it_did_when_it_was_saved(path):
    (model, _, later_answers), variant = read(path), BY_FILE_NAME[path.stem]
    variant.resume(model)
    assert_same(variant.ask(model), later_answers, rtol=1e-5 if variant.is_float32 else 1e-9)


@for_each(PATHS)
def test_a_saved_variant_is_like_one_that_is_saved_today(path):
    model, fresh = read(path)[0], pickle.loads(pickle.dumps(BY_FILE_NAME[path.stem].make()))
    assert layout(model) == layout(fresh)
    if isinstance(model, BaseEstimator):
        assert re.sub("0x[0-9a-fA-F]+", "", repr(model)) == re.sub("0x[0-9a-fA-F]+", "", repr(fresh))


@pytest.mark.parametrize("name", ["Ridge-requests", "Scorer-request"])
def test_a_saved_variant_keeps_its_requests_with_scikit_learn(name):
    model = read(FOLDER / "format-1" / f"{name}.pickle")[0]
    requests = model.get_metadata_routing()
    assert (requests.fit if hasattr(model, "fit") else requests.score).requests == {"sample_weight": "trust"}


def test_every_variant_is_saved():
    assert {path.stem for path in PATHS} == BY_FILE_NAME.keys()


def test_every_public_class_has_variants():
    modules = [import_module(f"fastml.{name}") for name in fastml._PUBLIC_MODULES if name != "base"]
    classes = {name for module in modules for name in module.__all__ if isinstance(getattr(module, name), type)}
    assert classes <= VARIANTS.keys()
