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

    name = arguments.name or _default_name(arguments.device)
    asked = _narrowed(_config_in(arguments.config), arguments.backend)
    backends = asked.backend
    if not backends and not arguments.backend:
        backends = [BackendEntry(backend) for backend in BACKENDS]
    config = Config(_on_device(backends, arguments.device), asked.command)
    with own_folder(name) as folder:
        abilities, problems = find_abilities(config)
        _require_started(asked, problems)
        if not abilities:
            raise CannotDo("No backend can start here. The backends command says why.")
        worker = Worker(client, name, folder, abilities, arguments.deadline)
        worker.work_forever(config, measure_new_versions=not arguments.no_measure)


def _default_name(device: str | None) -> str:
    host = socket.gethostname()
    return f"{host}-gpu-{device}" if device else host


def _config_in(file: Path | None) -> Config:
    """Reads the given file, or else the usual one if it is there."""
    if file:
        return read_config(file)
    usual = home_folder() / "worker.toml"
    return read_config(usual) if usual.exists() else Config()


def _narrowed(config: Config, names: list[str]) -> Config:
    """Keeps the entries that `--backend` names, and adds one for each name that the file lacks."""
    if not names:
        return config
    commands = [entry for entry in config.command if entry.backend in names]
    backends = [entry for entry in config.backend if (entry.slug or entry.name) in names]
    known = {entry.backend for entry in commands} | {entry.slug or entry.name for entry in backends}
    added = [BackendEntry(name) for name in names if name not in known]
    return Config(backends + added, commands)


def _on_device(backends: list[BackendEntry], index: str | None) -> list[BackendEntry]:
    """With an index, keeps the backends that may use a GPU, and puts them on that one."""
    if index is None:
        return backends
    return [
        BackendEntry(entry.name, {DEVICE_INDEX: index, **entry.options}, entry.slug)
        for entry in backends
        if adapter_for(entry.name).gpu or entry.name.startswith(KERNELS_PREFIX)
    ]


def _require_started(asked: Config, problems: dict[str, CannotDo]) -> None:
    """Raises CannotDo if a backend that was asked for cannot start. Any other is simply not installed."""
    names = {entry.name for entry in asked.backend} | {entry.backend for entry in asked.command}
    messages = [str(problem) for name, problem in problems.items() if name in names]
    if messages:
        raise CannotDo("\n".join(messages))
