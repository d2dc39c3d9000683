"""Runs the code on a page of the manual, and gives what it prints and draws.

A `python` block may be followed by a `text` block, which is its output, and then by an image in `images/`, which is its
figure. The blocks of a page run in order, in one process. A block that is marked `py` is not run.

`python -m docs.tools.snippets [PAGE ...]` rewrites the outputs and redraws the pictures, of all pages by default.
"""

import argparse
import contextlib
import io
import os
import re
import tempfile
import warnings
from concurrent.futures import Executor, ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPET = re.compile(
    r"```python\n(?P<code>(?s:.*?))```\n"
    r"(?:\n```text\n(?P<output>(?s:.*?))```\n)?"
    r"(?P<figure>\n!\[[^\]]*\]\((?P<image>images/[^)]+)\)\n)?"
)


def _save_figure(path: Path) -> None:
    """Save the one figure that a block has opened, with a palette, which makes the file a third of the size."""
    from matplotlib import pyplot
    from PIL import Image

    (number,) = pyplot.get_fignums()
    pyplot.figure(number).savefig(path, dpi=100, bbox_inches="tight")
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def _execute(page: Path, folder: str, draw: bool) -> list[str]:
    """Run a page's blocks in this process with warnings as errors, and return what each prints."""
    from matplotlib import pyplot

    os.chdir(folder)
    warnings.simplefilter("error")
    outputs, namespace = [], {"__name__": "__main__"}
    for snippet in SNIPPET.finditer(page.read_text("utf-8")):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(snippet["code"], namespace)
        outputs.append("".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines()))
        if draw and snippet["image"]:
            _save_figure(page.parent / snippet["image"])
        pyplot.close("all")
    return outputs


def _execute_in_fork(page: Path, folder: str, draw: bool) -> list[str]:
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        return child.submit(_execute, page, folder, draw).result()


def _import_libraries() -> None:
    os.environ["MPLBACKEND"] = "Agg"
    for name in ("matplotlib.pyplot", "pandas", "scipy.linalg", "scipy.sparse"):
        import_module(name)


def start_runner() -> Executor:
    """Return a process that forks for each page, so that pages share the slow imports and no other state."""
    return ProcessPoolExecutor(1, get_context("spawn"), initializer=_import_libraries)


def with_outputs(page: Path, runner: Executor, data_folder: Path | None = None, *, draw: bool = False) -> str:
    """Return a page's text with the output that each block gives now, in a folder that links to the public data."""
    with tempfile.TemporaryDirectory() as folder:
        for path in data_folder.iterdir() if data_folder else []:
            Path(folder, path.name).symlink_to(path.resolve())
        outputs = iter(runner.submit(_execute_in_fork, page, folder, draw).result())

    def rewrite(snippet: re.Match[str]) -> str:
        output = next(outputs)
        shown = f"\n```text\n{output}```\n" if output else ""
        return f"```python\n{snippet['code']}```\n{shown}{snippet['figure'] or ''}"

    return SNIPPET.sub(rewrite, page.read_text("utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    pages = parser.parse_args().pages
    if "FASTML_TEST_DATA" not in os.environ:
        parser.error("FASTML_TEST_DATA must name the folder of public data")
    data_folder = Path(os.environ["FASTML_TEST_DATA"])
    with start_runner() as runner:
        for page in pages:
            page.write_text(with_outputs(page.resolve(), runner, data_folder, draw=True), "utf-8")


if __name__ == "__main__":
    main()
