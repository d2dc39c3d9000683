import re

import pytest

from docs.tools.snippets import PAGES, ROOT, SNIPPET, start_runner, with_outputs

README = ROOT / "README.md"


@pytest.fixture(scope="module")
def runner():
    with start_runner() as runner:
        yield runner


def text_of(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if SNIPPET.search(text_of(page))], ids=lambda page: page.name)
def test_the_code_prints_what_the_page_shows(page, runner, request):
    data_folder = request.getfixturevalue("data_folder") if ".gz" in text_of(page) else None
    assert with_outputs(page, runner, data_folder) == text_of(page), "if the change is meant, run `make docs-outputs`"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if page != README and f"(docs/{page.name})" not in text_of(README)] == []


def test_every_example_is_listed():
    listed = re.findall(r"\(\.\./examples/(\w+\.py)\)", text_of(ROOT / "docs/examples.md"))
    assert sorted(listed) == sorted(path.name for path in (ROOT / "examples").glob("*.py"))


def test_every_picture_is_drawn_by_a_page_or_an_example():
    drawn = {snippet["image"] for page in PAGES for snippet in SNIPPET.finditer(text_of(page)) if snippet["image"]}
    assert {f"images/{path.name}" for path in (ROOT / "docs/images").iterdir()} == drawn | {"images/shapes.png"}
