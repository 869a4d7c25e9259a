"""Serve the pages and the API, and nothing else."""

import argparse
import signal
from contextlib import suppress

from project.bootstrap import open_database
from project.commands.listening import add_address_flags, allow_host


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_address_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    allow_host(arguments.host)
    open_database()
    from project.serving import listen, prepare_data, start_serving

    listener = listen(arguments.host, arguments.port)
    prepare_data()
    with suppress(KeyboardInterrupt):
        start_serving(listener)
        while True:
            signal.pause()
