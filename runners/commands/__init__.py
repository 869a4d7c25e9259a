"""The command line. Each command is a module that follows `Command`; its docstring is its help."""

import argparse
import signal
from collections.abc import Mapping, Sequence
from typing import Protocol

from runners.commands import (
    backends,
    check,
    declare,
    diagnose,
    domain,
    gaps,
    gate,
    reproduce,
    run,
    upload,
    worker,
)
from runners.common.terminal import warn
from runners.errors import CannotDo, SaidNo

SAID_NO = 1
COULD_NOT = 2
INTERRUPTED = 130


class Command(Protocol):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def execute(self, arguments: argparse.Namespace) -> None: ...


RUNNER_COMMANDS: Mapping[str, Command] = {
    "backends": backends,
    "run": run,
    "reproduce": reproduce,
    "gaps": gaps,
    "declare": declare,
    "upload": upload,
    "gate": gate,
    "domain": domain,
    "check": check,
    "diagnose": diagnose,
    "worker": worker,
}


def dispatch(program: str, commands: Mapping[str, Command], words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(program, description="Which ops work on which backend, with evidence.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in commands.items():
        # No abbreviations: a script that used one would break when a flag is added.
        summary = command.__doc__
        command.add_arguments(choices.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    arguments = parser.parse_args(words)
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for ending in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(ending, signal.default_int_handler)  # so that child processes are cleaned up
    try:
        commands[arguments.command].execute(arguments)
    except SaidNo:
        return SAID_NO
    except (CannotDo, OSError) as problem:
        warn(f"error: {problem}")
        return COULD_NOT
    except KeyboardInterrupt:
        warn("\nInterrupted.")
        return INTERRUPTED
    return 0
