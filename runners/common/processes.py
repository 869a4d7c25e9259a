"""What every process that Opmatrix starts needs."""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

SECRETS = ("OPMATRIX_TOKEN", "OPMATRIX_BROKER_URL", "OPMATRIX_DATABASE_URL", "OPMATRIX_SECRET_KEY")
_WATCH_SECONDS = 0.2


def python_environment(*, without: tuple[str, ...]) -> dict[str, str]:
    """Returns the environment for a child that is started as `python -P -m runners…`.

    It puts this package on the path, since -P leaves out the working folder and we may not be installed.
    """
    environment = {name: value for name, value in os.environ.items() if name not in without}
    paths = (environment.get("PYTHONPATH"), str(Path(__file__).parents[2]))
    return environment | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def end_with_parent(how: signal.Signals) -> None:
    """Sends this process a signal once its parent has ended, even by SIGKILL."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os.kill(os.getpid(), how)

    threading.Thread(target=watch, daemon=True).start()


def start_watchdog(group: int) -> subprocess.Popen[bytes]:
    """Starts a process that kills this process group once we have ended, even by SIGKILL.

    The group cannot watch for itself, since a backend may hang in native code that holds the GIL.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read -r line; kill -s KILL -- -{group}"],
        stdin=subprocess.PIPE,  # nothing is written to it, and the system closes it when we end
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,  # so that a signal to our own group spares it
    )


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
