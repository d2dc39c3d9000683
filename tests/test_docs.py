import re
import runpy

import pytest

from tests.programs import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs_and_the_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    if code := re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        run("-W", "error", "-c", "\n".join(code))
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_api_reference_is_that_of_the_docstrings():
    written = {page.name: page.read_text("utf-8") for page in (ROOT / "docs/api").glob("*.md")}
    assert written == runpy.run_path(ROOT / "docs/reference.py")["pages"](), "run `python docs/reference.py`"
