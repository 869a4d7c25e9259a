"""Say where a model will run, and what is in the way."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from runners.backends import BACKENDS, MODULE_PREFIX, runner_of
from runners.commands import flags
from runners.commands.sending import connect
from runners.common.json_bytes import MAX_BYTES
from runners.common.terminal import say
from runners.errors import CannotDo, SaidNo
from runners.model_check.documents import VERDICTS, ModelAnswer
from runners.model_check.printing import answer_lines
from runners.model_check.stripping import structure_of
from runners.sandbox.process import GIB, Limits

if TYPE_CHECKING:
    from runners.model_check.trial import ModelOutcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("--backend", action="append", default=[], metavar="SLUG", help="exit 1 unless it runs there; repeats")
    add("--allow", action="append", default=[], choices=VERDICTS, help="let this verdict pass too; repeats")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--run", action="store_true", help="also run it on the backends here; then no server is needed")
    add("--dim", type=size, action="append", default=[], metavar="NAME=N", help="a dynamic size; default: 1")
    add("--timeout", type=flags.amount, default=120, metavar="SECONDS", help="per backend; default: 120")
    add("--memory", type=flags.amount, default=8, metavar="GIB", help="per backend; default: 8")


def size(text: str) -> tuple[str, int]:
    name, value = flags.option(text)
    return name, flags.count(value)


def execute(arguments: argparse.Namespace) -> None:
    try:
        structure = structure_of(arguments.model)
    except CannotDo as problem:
        raise CannotDo(f"{arguments.model}: {problem}") from None
    if len(structure) > MAX_BYTES:
        raise CannotDo(f"Even without its weights, it is past the limit of {MAX_BYTES // 2**20} MiB.")
    answer, url = None, ""
    if os.environ.get("OPMATRIX_URL") or not arguments.run:
        client = connect(to_write=False)
        answer = msgspec.convert(client.check_model(structure, arguments.backend), ModelAnswer)
        url = client.url
    if answer and not arguments.json:
        say("\n".join(answer_lines(answer, url)))
    trials = _trials(arguments) if arguments.run else {}
    if arguments.json:
        shown = (msgspec.to_builtins(answer) if answer else {}) | (
            {"trials": trials} if arguments.run else {}
        )
        say(msgspec.json.format(msgspec.json.encode(shown)).decode())
    elif arguments.run:
        from runners.model_check.trial_printing import trial_lines  # late: it loads NumPy

        say("\n".join(trial_lines(trials)))
    verdicts = {answer.backends[slug].verdict for slug in arguments.backend} if answer else set()
    did_not_run = arguments.backend and any(each.outcome != "ran" for each in trials.values())
    if verdicts - {"runs", *arguments.allow} or did_not_run:
        raise SaidNo


def _trials(arguments: argparse.Namespace) -> "dict[str, ModelOutcome]":
    from runners.model_check.trial import try_model  # late: it loads NumPy

    names = [each if each.startswith(MODULE_PREFIX) else runner_of(each) for each in arguments.backend]
    if None in names:
        raise CannotDo(
            f"--run cannot start {arguments.backend[names.index(None)]}, which is no backend of ours."
        )
    limits = Limits(arguments.timeout, int(arguments.memory * GIB))
    chosen = list(filter(None, names))
    return try_model(
        arguments.model, chosen or list(BACKENDS), dict(arguments.dim), limits, required=bool(chosen)
    )
