"""Say where a model will run, and what is in the way."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runners.backends import BACKENDS, MODULE_PREFIX, runner_of
from runners.commands import flags
from runners.commands.model_flags import add_input_flags, input_choice
from runners.commands.sending import connect
from runners.common.json_bytes import MAX_BYTES
from runners.common.terminal import say, warn
from runners.errors import CannotDo, SaidNo
from runners.model_check.documents import VERDICTS, ModelAnswer
from runners.model_check.printing import answer_lines
from runners.model_check.stripping import without_weights
from runners.sandbox.process import GIB, Limits

if TYPE_CHECKING:
    from runners.model_check.trial import ModelOutcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("--backend", action="append", default=[], metavar="SLUG", help="exit 1 unless it runs there; repeats")
    add("--allow", action="append", default=[], choices=VERDICTS, help="let this verdict pass too; repeats")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--watch", metavar="NAME", help="keep its needs on the server, under this name; needs the scope edit")
    add("--run", action="store_true", help="also run it on the backends here; then no server is needed")
    running = parser.add_argument_group("for --run")
    add_input_flags(running)
    add = running.add_argument
    add("--agree", action="store_true", help="exit 1 if the backends' outputs disagree")
    add("--timeout", type=flags.amount, default=120, metavar="SECONDS", help="per backend; default: 120")
    add("--memory", type=flags.amount, default=8, metavar="GIB", help="per backend; default: 8")


def execute(arguments: argparse.Namespace) -> None:
    _check_flags(arguments)
    structure = _structure(arguments.model)
    shown: dict[str, Any] = {}  # for --json
    if arguments.watch is not None:
        shown["watched"] = _watch(arguments, structure)
    # A module is no column of the server's, so only --run can say anything of it.
    slugs = [name for name in arguments.backend if not name.startswith(MODULE_PREFIX)]
    is_only_modules = arguments.backend and not slugs
    verdicts: set[str] = set()
    if not arguments.run or (os.environ.get("OPMATRIX_URL") and not is_only_modules):
        answer = _ask_the_server(arguments, structure, slugs)
        verdicts = {answer.backends[slug].verdict for slug in slugs}
        shown |= msgspec.to_builtins(answer)
    trials = {}
    if arguments.run:
        trials = _trials(arguments)
        shown["trials"] = trials
    if arguments.json:
        say(msgspec.json.format(msgspec.json.encode(shown)).decode())
    elif arguments.run:
        from runners.model_check.trial_printing import trial_lines  # late: it loads NumPy

        say("\n".join(trial_lines(trials)))
    _raise_unless_it_passes(arguments, verdicts, trials)


def _watch(arguments: argparse.Namespace, structure: bytes) -> str:
    """Has the server watch the model, and returns the address of its page."""
    watched = connect().watch_model(arguments.watch, structure)
    tell = warn if arguments.json else say  # at once, since the check may yet fail
    tell(_watched_line(arguments.watch, watched))
    return str(watched["url"])


def _ask_the_server(arguments: argparse.Namespace, structure: bytes, slugs: list[str]) -> ModelAnswer:
    """Returns the server's answer, and prints it unless JSON is wanted."""
    client = connect(to_write=False)
    answer = msgspec.convert(client.check_model(structure, slugs), ModelAnswer)
    if not arguments.json:
        say("\n".join(answer_lines(answer, client.url, model_file=str(arguments.model))))
    return answer


def _raise_unless_it_passes(
    arguments: argparse.Namespace, verdicts: set[str], trials: "Mapping[str, ModelOutcome]"
) -> None:
    did_not_run = arguments.backend and any(trial.outcome != "ran" for trial in trials.values())
    disagree = arguments.agree and any(trial.disagreements for trial in trials.values())
    if verdicts - {"runs", *arguments.allow} or did_not_run or disagree:
        raise SaidNo
    if arguments.agree and sum(trial.outcome == "ran" for trial in trials.values()) < 2:
        raise CannotDo("--agree needs two backends that run the model.")


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.agree and len(set(arguments.backend)) == 1:
        raise CannotDo(
            "--agree needs two backends. Name another with --backend, or none for all that are here."
        )
    if arguments.run:
        return
    if arguments.agree or arguments.inputs or arguments.shape:
        raise CannotDo("--agree, --inputs and --shape need --run.")
    if modules := [name for name in arguments.backend if name.startswith(MODULE_PREFIX)]:
        raise CannotDo(f"The server knows {modules[0]} only by its column's slug. Give that, or add --run.")


def _structure(model: Path) -> bytes:
    try:
        structure = without_weights(model)
    except CannotDo as problem:
        raise CannotDo(f"{model}: {problem}") from None
    if len(structure) > MAX_BYTES:
        raise CannotDo(f"Even without its weights, it is past the limit of {MAX_BYTES // 2**20} MiB.")
    return structure


def _watched_line(name: str, watched: Mapping[str, Any]) -> str:
    done = "Replaced, and watched" if watched["replaced"] else "Watched"
    readers = ", where anyone can read its name and its ops" if watched["public"] else ""
    return f"{done} as {name} at {watched['url']}{readers}"


def _trials(arguments: argparse.Namespace) -> "dict[str, ModelOutcome]":
    from runners.model_check.trial import try_model  # late: it loads NumPy

    names = [name if name.startswith(MODULE_PREFIX) else runner_of(name) for name in arguments.backend]
    if None in names:
        raise CannotDo(
            f"--run cannot start {arguments.backend[names.index(None)]}, which is no backend of ours."
        )
    limits = Limits(arguments.timeout, int(arguments.memory * GIB))
    chosen = list(filter(None, names))
    inputs = input_choice(arguments)
    return try_model(
        arguments.model, chosen or list(BACKENDS), inputs.sizes, limits, required=bool(chosen), inputs=inputs
    )
