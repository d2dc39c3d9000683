"""The command line: python -m fastml.accel [--report] [--exclude NAMES] (script.py | -m module) [arguments]"""

import argparse
import builtins
import importlib.machinery
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, TracebackType
from typing import Any

from . import install
from ._callers import USER_PACKAGES

_OWN_FOLDER = os.path.dirname(__file__)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m fastml.accel",
        usage="%(prog)s [--report] [--exclude NAMES] (script.py | -m module) [arguments ...]",
        description="Run an unedited scikit-learn program with fastml's estimators and functions.",
    )
    parser.add_argument("--report", action="store_true", help="print what ran on which library, why, and for how long")
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="NAMES",
        help="modules, classes or functions to leave on scikit-learn, such as sklearn.tree,KMeans; may be repeated",
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the program and its arguments")
    return parser


def _module_spec(name: str) -> ModuleSpec:
    """Return the spec of what `python -m name` runs."""
    USER_PACKAGES.add(name.partition(".")[0])
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        spec = None
    if spec is None:
        sys.exit(f"{sys.executable}: No module named {name}")
    return spec if spec.submodule_search_locations is None else _module_spec(f"{name}.__main__")


def _run(target: str, arguments: list[str], is_module: bool) -> None:
    """Run a program as `__main__`. Unlike with `runpy`, it stays so for threads and exit handlers that pickle."""
    main = ModuleType("__main__")
    loader: Any
    if is_module:
        sys.argv = ["-m", *arguments]
        spec = _module_spec(target)
        sys.argv[0] = path = str(spec.origin)
        loader, name = spec.loader, spec.name
        vars(main).update(__spec__=spec, __package__=spec.parent)
        code = loader.get_code(name)
    else:
        sys.argv, path = [target, *arguments], os.path.abspath(target)
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(target))
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        code = compile(loader.get_data(path), path, "exec", dont_inherit=True)
    vars(main).update(__file__=path, __loader__=loader, __cached__=None, __builtins__=builtins)
    sys.modules["__main__"] = main
    exec(code, vars(main))


def _without_own_frames(traceback: TracebackType | None) -> TracebackType | None:
    """Return a traceback that starts in the program, and lacks the accelerator's frames."""
    entries, is_in_program = [], False
    while traceback is not None:
        is_own = traceback.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER)
        if is_in_program and not is_own:
            entries.append(traceback)
        is_in_program, traceback = is_in_program or is_own, traceback.tb_next
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def _hide_own_frames() -> None:
    """Have the error that ends the program printed as it would be without the accelerator."""
    report_error = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        report_error(kind, error, error.with_traceback(_without_own_frames(traceback)).__traceback__)

    sys.excepthook = hook


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    command = [*(options.module or []), *options.script]
    if not command:
        parser.error("name a script, or a module with -m")
    if options.module is None and not os.path.isfile(command[0]):
        parser.exit(2, f"{parser.prog}: can't open file {os.path.abspath(command[0])!r}: no such file\n")
    try:
        install(exclude=[name for names in options.exclude for name in names.split(",")], report=options.report)
    except ValueError as error:
        parser.error(str(error))
    try:
        _run(command[0], sys.argv[len(sys.argv) - len(command) + 1 :], options.module is not None)
    except BaseException:
        _hide_own_frames()
        raise


if __name__ == "__main__":
    main()
