"""Name the node or the fusion that makes a model go wrong on a backend. Needs no server."""

import argparse
from pathlib import Path

import msgspec

from runners.backends import ONNX_MODEL, adapter_for, runner_of
from runners.commands import flags
from runners.commands.model_flags import add_input_flags, input_choice
from runners.common.terminal import say, warn
from runners.diagnosis.documents import HARMLESS
from runners.errors import CannotDo, SaidNo
from runners.sandbox.process import GIB, Limits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("--backend", required=True, help="a name from the backends command, or module:PACKAGE.MODULE")
    add("--against", metavar="BACKEND", help="compare with this one, and trust it where no reference is")
    add_input_flags(parser)
    add("--out", type=Path, metavar="DIR", help="for the reproduction; default: named after the model")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--option", type=flags.option, action="append", default=[], metavar="K=V", help="as for run")
    add("--timeout", type=flags.amount, default=120, metavar="SECONDS", help="per run; default: 120")
    add("--memory", type=flags.amount, default=16, metavar="GIB", help="per run; default: 16")


def execute(arguments: argparse.Namespace) -> None:
    # Late: they load NumPy and ONNX.
    from runners.diagnosis.diagnose import Question, diagnose
    from runners.diagnosis.printing import diagnosis_lines
    from runners.diagnosis.progress import DiagnosisProgress
    from runners.diagnosis.reproductions import write_reproductions

    folder = arguments.out or Path(f"reproduce-{arguments.model.stem}")
    if (folder / "model.onnx").resolve() == arguments.model.resolve():
        raise CannotDo(f"A reproduction in {folder} would replace the model. Give another --out.")
    question = Question(
        file=arguments.model,
        backend=_runner(arguments.backend),
        options=dict(arguments.option),
        against=_runner(arguments.against) if arguments.against else None,
        inputs=input_choice(arguments),
        limits=Limits(arguments.timeout, int(arguments.memory * GIB)),
    )
    if question.against == question.backend and not question.options:
        raise CannotDo("--against names the backend itself, which would agree with any fault of its own.")
    diagnosed = diagnose(question, DiagnosisProgress())
    written: list[str] = []
    try:
        # Those that were written before a problem stay in the list.
        written.extend(map(str, write_reproductions(folder, diagnosed)))
    except (CannotDo, OSError) as problem:  # the diagnosis is worth having without it
        warn(f"No reproduction was written. {problem}")
    diagnosis = msgspec.structs.replace(diagnosed.diagnosis, reproductions=written)
    if arguments.json:
        say(msgspec.json.format(msgspec.json.encode(diagnosis)).decode())
    else:
        say("\n".join(diagnosis_lines(diagnosis)))
    if diagnosis.verdict not in HARMLESS:
        raise SaidNo


def _runner(name: str) -> str:
    """Returns the backend that a name, or a column's slug, stands for."""
    runner = runner_of(name) or name
    if ONNX_MODEL not in adapter_for(runner).programs:
        raise CannotDo(f"{name} runs no ONNX models.")
    return runner
