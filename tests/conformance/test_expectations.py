import pytest

from tests.conformance.expectations import FOLDER, Expectation, describe_failure, expectations, parse

PAGE = "Ties go to the\nlowest index."


def group(label, why="A reason.", documented="", exception="ValueError: bad k"):
    return f"[[{label}]]\nwhy = {why!r}\ndocumented = {documented!r}\n[{label}.tests]\ntest_k = {exception!r}"


def listed(exception="ValueError: bad k", pattern="test_k"):
    return Expectation("departure", "A reason.", pattern, exception)


def failure_of(function):
    with pytest.raises((Exception, pytest.fail.Exception)) as caught:
        function()
    return describe_failure(caught.value, __file__)


def test_a_listed_test_must_fail_with_its_exception():
    expected = listed("ValueError: k = * is too large")
    assert expected.mismatch("ValueError: Here k = 12 is too large. at: fit()") is None
    assert "but failed with" in expected.mismatch("ValueError: Buffer dtype mismatch at: fit()")
    assert "but failed with" in expected.mismatch("TypeError: ValueError: k = 12 is too large at: fit()")
    assert "It passes" in expected.mismatch(None)


def test_a_bare_assertion_is_described_by_its_line():
    def check():
        raise AssertionError

    assert failure_of(check) == "AssertionError: at: raise AssertionError"


def test_a_subclass_is_described_by_its_built_in_type():
    class PrivateError(ValueError):
        pass

    def check():
        raise PrivateError("bad\n  k")

    assert failure_of(check).startswith("ValueError: bad k at: ")


def test_a_crash_does_not_hide_behind_the_complaint_of_pytest():
    def raises():
        with pytest.raises(ValueError, match="bad k"):
            int("crash")

    def warns():
        with pytest.warns(UserWarning, match="bad k"):
            int("crash")

    assert failure_of(raises).startswith("ValueError: invalid literal")
    assert failure_of(warns).startswith("ValueError: invalid literal")


def test_a_pattern_covers_whole_names_only():
    assert listed().covers("test_a.py::test_k[1-sag]")
    assert not listed().covers("test_a.py::test_kernel")
    assert listed(pattern="test_k[*-sag]").covers("test_a.py::test_k[1-sag]")
    assert not listed(pattern="test_k[*-sag]").covers("test_a.py::test_k[1-saga]")


def test_a_group_with_its_evidence_is_read():
    assert parse(group("departure", documented="go to the lowest"), PAGE) == [listed()]
    assert parse(group("private", why="It reads `_n_init`."), PAGE)[0].label == "private"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (group("departure"), "needs `documented`"),
        (group("missing", documented="the highest index"), "needs `documented`"),
        (group("private", why="It reads `loss_functions`."), "no private name"),
        (group("private", why="It calls `_repr_html_`."), "no private name"),
        (group("flaky"), "is none of"),
        (group("departure", documented="Ties", exception="AssertionError: *"), "a part of its message"),
    ],
)
def test_a_group_without_its_evidence_is_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse(text, PAGE)


@pytest.mark.parametrize("module", sorted(path.stem for path in FOLDER.glob("*.toml")))
def test_the_committed_groups_have_their_evidence(module):
    assert expectations(module)
