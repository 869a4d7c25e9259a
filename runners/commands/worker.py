"""Take jobs for this host's backends."""

import argparse
import signal

from runners.commands.sending import connect
from runners.errors import CannotDo
from runners.measure import default_slugs
from runners.processes import end_with_parent
from runners.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="how jobs name this worker; default: the host's name")
    parser.add_argument("--end-with-parent", action="store_true", help=argparse.SUPPRESS)  # for `up`


def execute(arguments: argparse.Namespace) -> None:
    from runners.tasks import Worker  # late: measuring alone must work without Celery

    if arguments.end_with_parent:
        end_with_parent(signal.SIGTERM)
    client = connect()
    backends = default_slugs()
    if not backends:
        raise CannotDo("No backend can start here. The backends command says why.")
    say(f"Worker ready for {', '.join(backends.values())}.")
    Worker(client, backends, arguments.name).work_forever()
