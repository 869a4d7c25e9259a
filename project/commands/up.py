"""Serve the pages, start a worker, and measure the installed backends that have no results yet."""

import argparse
import fcntl
import os

from project.bootstrap import open_database
from runners.errors import CannotDo
from runners.home import home_folder

_EVERY_INTERFACE = ("0.0.0.0", "::")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s; 0 takes any free one")
    parser.add_argument("--no-measure", action="store_true", help="queue no jobs, and read no declarations")
    parser.add_argument("--no-worker", action="store_true", help="leave the jobs to other workers")


def port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def execute(arguments: argparse.Namespace) -> None:
    host: str = arguments.host
    in_urls = f"[{host}]" if ":" in host else host
    os.environ.setdefault("OPMATRIX_ALLOWED_HOSTS", "*" if host in _EVERY_INTERFACE else in_urls)
    home = home_folder()
    with (home / "up.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotDo(f"Opmatrix is already up on {home}. Set OPMATRIX_HOME to run a second.") from None
        open_database()
        from project.serving import serve

        serve(host, arguments.port, measure=not arguments.no_measure, with_worker=not arguments.no_worker)
