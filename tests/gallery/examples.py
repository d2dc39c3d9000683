"""scikit-learn's gallery, from the source release of the installed version, and running one example."""

import html
import importlib.metadata
import io
import multiprocessing
import os
import re
import resource
import runpy
import sys
import tarfile
import tempfile
import urllib.parse
import urllib.request
from typing import NamedTuple

from tests.programs import ROOT

VERSION = importlib.metadata.version("scikit-learn")
FOLDER = ROOT / "build" / "gallery" / f"scikit_learn-{VERSION}"
INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/") + "/scikit-learn/"
DOWNLOADS = re.compile(r"\bfetch_\w+\(|urlopen|urlretrieve|\bpooch\b|scipy\.datasets|read_csv\(url")
TIME_LIMIT = 3600

# Each example starts as a fork of a process that has imported these, so its time leaves most imports out.
PRELOADED = [
    *("matplotlib.pyplot", "pandas", "scipy.stats", "fastml.accel.__main__"),
    *(f"sklearn.{name}" for name in ("cluster", "compose", "datasets", "ensemble", "inspection", "pipeline", "svm")),
]


class Outcome(NamedTuple):
    passed: bool
    seconds: float  # of processor time, over all threads, so that examples can run side by side
    output: str


def find_examples():
    """The paths of those that need no download, by names such as "cluster/plot_dbscan"."""
    if not FOLDER.exists():
        page = urllib.request.urlopen(INDEX).read().decode()
        link = html.unescape(re.search(rf'href="([^"]*{re.escape(FOLDER.name)}\.tar\.gz[^"]*)"', page)[1])
        with tarfile.open(fileobj=io.BytesIO(urllib.request.urlopen(urllib.parse.urljoin(INDEX, link)).read())) as tar:
            tar.extractall(FOLDER.parent, [member for member in tar if "/examples/" in member.name], filter="data")
    paths = sorted(FOLDER.glob("examples/*/*.py"))
    return {f"{path.parent.name}/{path.stem}": path for path in paths if not DOWNLOADS.search(path.read_text("utf-8"))}


def _run_here(path, is_accelerated, folder, seconds):
    os.chdir(folder)
    log = os.open("output", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        if is_accelerated:
            from fastml.accel.__main__ import main
            from fastml.accel._report import REPORT

            sys.argv = ["accel", "--report", str(path)]
            main()
            print(REPORT)  # a forked process runs no exit handlers
        else:
            sys.argv = [str(path)]
            runpy.run_path(str(path), run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise
    finally:
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor().shutdown()  # so that the workers' time is counted
        seconds.value = sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )


def run_example(path, is_accelerated):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as folder:
        seconds = context.Value("d")
        process = context.Process(target=_run_here, args=(path, is_accelerated, folder, seconds))
        process.start()
        process.join(TIME_LIMIT)
        process.kill()
        with open(os.path.join(folder, "output"), errors="replace") as output:
            return Outcome(process.exitcode == 0, seconds.value, output.read()[-6000:])
