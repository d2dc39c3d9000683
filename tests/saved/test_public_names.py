"""How Python finds a class's source changes with its version, so `make installs` runs this on each one."""

import inspect
import pickle
import re

import pytest

from tests.public import public_members

MEMBERS = public_members()


@pytest.mark.parametrize("path", MEMBERS)
def test_the_source_can_be_shown_while_a_pickle_names_the_public_module(path):
    member = MEMBERS[path]
    assert re.search(rf"^(class|def) {member.__name__}\b", inspect.getsource(member), re.MULTILINE)
    assert "._" not in f"{member.__module__}"
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        saved = pickle.dumps(member, protocol)
        assert b"._" not in saved
        assert pickle.loads(saved) is member
