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
    """What the module of a command defines."""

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
    """Parses the words, runs the command that they name, and returns the exit status."""
    parser = argparse.ArgumentParser(program, description="Which ops work on which backend, with evidence.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in commands.items():
        # No abbreviations: a script that used one would break when a flag is added.
        summary = command.__doc__
        command.add_arguments(choices.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    arguments = parser.parse_args(words)
    _treat_signals_as_ctrl_c()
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


def _treat_signals_as_ctrl_c() -> None:
    """Makes the signals that end a process raise KeyboardInterrupt, so that its children are cleaned up."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    if not is_under_nohup:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
