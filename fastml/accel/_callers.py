"""Telling the user's own code from installed packages and the standard library."""

import functools
import sysconfig
from pathlib import PurePath
from types import FrameType

from .._conversion.counterparts import FASTML, SKLEARN

USER_PACKAGES = {"__main__"}  # the program itself is the user's, wherever it is installed


@functools.cache
def _is_installed(file: str) -> bool:
    path = PurePath(file)
    return bool({"site-packages", "dist-packages"} & {*path.parts}) or path.is_relative_to(sysconfig.get_path("stdlib"))


def is_users(frame: FrameType) -> bool:
    """Return whether a frame runs the user's own code. Code with no file, as from `exec`, is the user's."""
    package, file = str(frame.f_globals.get("__name__")).partition(".")[0], frame.f_globals.get("__file__")
    if package in (FASTML, SKLEARN):
        return False
    return package in USER_PACKAGES or not (isinstance(file, str) and _is_installed(file))
