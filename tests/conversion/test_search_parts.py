"""Every splitter and named scorer converts both ways inside a search."""

import io
import pickle

import numpy as np
import pytest

from fastml import from_sklearn, to_sklearn
from fastml.metrics import get_scorer, get_scorer_names
from tests.saved.models import LABELS, X
from tests.saved.pickles import PublicOnly
from tests.saved.variants import VARIANTS
from tests.twins import OURS

SPLITTERS = [name for name in VARIANTS if name.endswith(("KFold", "Split", "Out"))]


def there_and_back(**options):
    theirs = to_sklearn(OURS.GridSearchCV(OURS.GaussianNB(), {}, **options))
    ours = from_sklearn(theirs)
    assert b"fastml" not in pickle.dumps(theirs)
    assert b"sklearn" not in pickle.dumps(ours)
    return theirs, ours


@pytest.mark.parametrize("name", SPLITTERS)
def test_a_splitter_gives_the_same_splits(name):
    for variant in VARIANTS[name].values():
        cv, groups = variant.make(), X[:, 0] if "Group" in name else None
        searches, expected = there_and_back(cv=cv), list(cv.split(X, LABELS, groups))
        for search in searches:
            assert type(search.cv).__name__ == name
            np.testing.assert_equal(list(search.cv.split(X, LABELS, groups)), expected)


def test_every_named_scorer_converts_and_is_saved_under_public_names():
    scorers = {name: get_scorer(name) for name in get_scorer_names()}
    _, ours = there_and_back(scoring=scorers)
    assert repr(ours.scoring) == repr(scorers)
    assert repr(PublicOnly(io.BytesIO(pickle.dumps(ours.scoring))).load()) == repr(scorers)
