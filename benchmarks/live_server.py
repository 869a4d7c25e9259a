"""A real server for a benchmark, with a home of its own."""

import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from runners.common.processes import SECRETS, python_environment

ROOT = Path(__file__).resolve().parents[1]
OPMATRIX = [sys.executable, "-m", "project.cli"]


@contextmanager
def live_server(
    home: Path, database_url: str = "", checkout: Path = ROOT
) -> Iterator[tuple[httpx.Client, int]]:
    """Starts the checkout's `opmatrix web`, and yields a client of its API and its process id."""
    variables = python_environment(without=SECRETS)
    variables |= {
        "OPMATRIX_HOME": str(home),
        "OPMATRIX_DATABASE_URL": database_url,
        "PYTHONPATH": str(checkout),
    }
    token = subprocess.check_output(
        [*OPMATRIX, "token", "b", "--scope=upload", "--scope=edit"], cwd=checkout, env=variables, text=True
    )
    with subprocess.Popen(
        [*OPMATRIX, "web", "--port=0"], cwd=checkout, env=variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = address_of(server)
            headers = {"Authorization": f"Bearer {token.strip()}"}
            with httpx.Client(
                base_url=f"{url}api/v1/", headers=headers, trust_env=False, timeout=300
            ) as http:
                yield http, server.pid
        finally:
            server.send_signal(signal.SIGINT)


def address_of(server: subprocess.Popen[str]) -> str:
    """Waits until the server prints its address, and returns it."""
    return next(found[1] for line in server.stdout or () if (found := re.search(r"is at (\S+)", line)))


def peak_mebibytes(process: int) -> int:
    """Returns the most memory that the process has held, which Linux keeps."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1024
