"""The worker that `opmatrix up` supervises: the same command as on a GPU host, with no more rights."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from catalog.jobs.leases import take_back_from
from catalog.models import Token
from runners.common.processes import python_environment
from runners.common.terminal import warn

_RESTART_SECONDS = 15
_GRACE_SECONDS = 5


class EmbeddedWorker:
    """A worker in a child process, with a token that lasts as long as that process."""

    def __init__(self, server_address: str, flags: Sequence[str]) -> None:
        self._address = server_address
        self._flags = [*flags, "--end-with-parent"]
        self._name = f"up@{socket.gethostname()}"
        self._process: subprocess.Popen[bytes] | None = None
        self._earliest_restart = 0.0

    def keep_running(self) -> None:
        """Starts the worker, or starts it again if it has ended. The caller repeats this."""
        if self._process:
            if self._process.poll() is None or time.monotonic() < self._earliest_restart:
                return
            warn(f"The worker ended with status {self._process.returncode}. Starting another.")
        self._take_back_job_and_token(lost=True)
        self._earliest_restart = time.monotonic() + _RESTART_SECONDS
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "runners", "worker", f"--name={self._name}", *self._flags],
            stdin=subprocess.DEVNULL,
            env=self._environment(),
            start_new_session=True,  # Ctrl-C reaches it through stop(), and only once
        )

    def stop(self) -> None:
        """Ends the worker, and takes back its job. Further signals are ignored, so that this finishes."""
        if not self._process:
            return
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        self._process.terminate()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._take_back_job_and_token(lost=False)

    def _take_back_job_and_token(self, *, lost: bool) -> None:
        take_back_from(self._name, lost=lost)
        Token.objects.filter(name=self._name).delete()

    def _environment(self) -> dict[str, str]:
        """Returns the worker's variables, with a new token and without the server's secrets."""
        server_only = ("OPMATRIX_DATABASE_URL", "OPMATRIX_SECRET_KEY", "DJANGO_SETTINGS_MODULE")
        return python_environment(without=server_only) | {
            "OPMATRIX_URL": self._address,
            "OPMATRIX_TOKEN": Token(name=self._name, scopes=["worker"]).issue(),
            "no_proxy": urlsplit(self._address).hostname or "",
        }
