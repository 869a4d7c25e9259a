"""What every process that Opmatrix starts needs."""

import ctypes
import os
import signal
import sys
from pathlib import Path

SECRETS = ("OPMATRIX_TOKEN", "OPMATRIX_BROKER_URL", "OPMATRIX_DATABASE_URL", "OPMATRIX_SECRET_KEY")
_PR_SET_PDEATHSIG = 1


def python_environment(*, without: tuple[str, ...]) -> dict[str, str]:
    """For `python -P -m runners…`: -P keeps the working folder off the path, and we may not be installed."""
    environment = {name: value for name, value in os.environ.items() if name not in without}
    paths = (environment.get("PYTHONPATH"), str(Path(__file__).parents[1]))
    return environment | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def end_with_parent(how: signal.Signals) -> None:
    """Asks Linux for a signal when the thread that started this process ends, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(how))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
