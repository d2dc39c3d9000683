import re
import runpy

import pytest

from tests.programs import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs(page, request):
    if code := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        folder = request.getfixturevalue("data_folder") if "read_csv" in "".join(code) else ROOT
        run("-W", "error", "-c", "\n".join(code), cwd=folder)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/api/README.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text("utf-8") for page in PAGES[1:])


def test_the_api_reference_is_that_of_the_docstrings():
    written = {page.name: page.read_text("utf-8") for page in (ROOT / "docs/api").glob("*.md")}
    assert written == runpy.run_path(ROOT / "docs/reference.py")["pages"](), "run `python docs/reference.py`"
