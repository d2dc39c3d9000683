"""Running Python in a new process."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
WITHOUT_SKLEARN = "import sys; sys.modules['sklearn'] = None\n"


def run(*arguments, check=True, cwd=ROOT, **variables):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", **variables}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, cwd=cwd, timeout=600)
    assert not check or done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done
