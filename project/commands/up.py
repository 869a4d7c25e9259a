"""Serve the pages, start a worker, and measure the installed backends that have no results yet."""

import argparse
import os

from project.bootstrap import open_database
from project.commands.listening import add_address_flags, allow_host
from runners.backends import adapter_for
from runners.common.home import home_folder, only_process_with
from runners.errors import CannotDo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_address_flags(parser)
    parser.add_argument("--backend", action="append", default=[], help="measure only these; repeats")
    parser.add_argument("--no-measure", action="store_true", help="queue no jobs, and read no declarations")
    parser.add_argument("--no-worker", action="store_true", help="leave the jobs to other workers")


def execute(arguments: argparse.Namespace) -> None:
    for name in arguments.backend:
        adapter_for(name)
    allow_host(arguments.host)
    home = home_folder()
    with only_process_with(
        home / "up.lock", f"Opmatrix is already up on {home}. Set OPMATRIX_HOME to run a second."
    ):
        if os.environ.get("OPMATRIX_PUBLIC_URL", "").startswith("https:") and not arguments.no_worker:
            raise CannotDo(
                "Behind a TLS proxy, add --no-worker, and start `opmatrix worker` with that address."
            )
        open_database()
        from project.all_in_one import run_everything

        run_everything(
            arguments.host,
            arguments.port,
            arguments.backend,
            measure=not arguments.no_measure,
            with_worker=not arguments.no_worker,
        )
