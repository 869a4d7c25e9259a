"""Take jobs for this host's backends."""

import argparse
import signal
import socket
from pathlib import Path

from runners.backends import BACKENDS, KERNELS_PREFIX, adapter_for
from runners.backends.devices import DEVICE_INDEX
from runners.commands import flags
from runners.commands.sending import connect
from runners.common.home import home_folder
from runners.common.processes import end_with_parent
from runners.errors import CannotDo
from runners.fleet.config import BackendEntry, Config, read_config

_HOURS = 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--name", help="how the pages name this worker; default: the host's name")
    add("--backend", action="append", default=[], help="offer only these; repeats")
    add("--device", type=flags.index, metavar="N", help="offer only GPU backends, on this GPU")
    add("--config", type=Path, metavar="FILE", help="default: worker.toml in OPMATRIX_HOME, if it is there")
    add(
        "--deadline",
        type=flags.amount,
        default=4 * _HOURS,
        metavar="SECONDS",
        help="per job; default: 4 hours",
    )
    add("--no-measure", action="store_true", help="queue no jobs when a backend's version is new")
    add("--end-with-parent", action="store_true", help=argparse.SUPPRESS)  # for `up`


def execute(arguments: argparse.Namespace) -> None:
    if arguments.end_with_parent:
        end_with_parent(signal.SIGTERM)
    client = connect()
    # Late: measuring alone must work without Celery and httpx.
    from runners.fleet.offers import find_abilities
    from runners.fleet.presence import own_folder
    from runners.tasks import Worker

    name = arguments.name or socket.gethostname() + (f"-gpu-{arguments.device}" if arguments.device else "")
    usual = home_folder() / "worker.toml"
    file = arguments.config or (usual if usual.exists() else None)
    named = _narrowed(read_config(file) if file else Config(), arguments.backend)
    backends = (
        named.backend if named.backend or arguments.backend else [BackendEntry(each) for each in BACKENDS]
    )
    config = Config(_on_device(backends, arguments.device), named.command)
    with own_folder(name) as folder:
        abilities, problems = find_abilities(config)
        # A backend that nobody asked for is simply not installed.
        asked = {*(each.name for each in named.backend), *(each.backend for each in named.command)}
        if faults := [str(problem) for each, problem in problems.items() if each in asked]:
            raise CannotDo("\n".join(faults))
        if not abilities:
            raise CannotDo("No backend can start here. The backends command says why.")
        worker = Worker(client, name, folder, abilities, arguments.deadline)
        worker.work_forever(config, measure_new_versions=not arguments.no_measure)


def _narrowed(config: Config, names: list[str]) -> Config:
    if not names:
        return config
    commands = [each for each in config.command if each.backend in names]
    backends = [each for each in config.backend if (each.slug or each.name) in names]
    known = {*(each.backend for each in commands), *(each.slug or each.name for each in backends)}
    return Config([*backends, *(BackendEntry(name) for name in names if name not in known)], commands)


def _on_device(backends: list[BackendEntry], index: str | None) -> list[BackendEntry]:
    if index is None:
        return backends
    on_gpus = [
        each for each in backends if adapter_for(each.name).gpu or each.name.startswith(KERNELS_PREFIX)
    ]
    return [BackendEntry(each.name, {DEVICE_INDEX: index, **each.options}, each.slug) for each in on_gpus]
