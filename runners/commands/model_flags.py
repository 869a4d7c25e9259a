"""The flags that say with which inputs a model is run or measured."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from runners.commands import flags
from runners.errors import CannotDo
from runners.measuring.planning import ModelOrder

if TYPE_CHECKING:
    from runners.real_models.inputs import InputChoice


def add_input_flags(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--inputs", type=Path, metavar="FILE.npz", help="real inputs, by name; default: made-up ones")
    add(
        "--shape",
        type=shape,
        action="append",
        default=[],
        metavar="NAME=1,3,48",
        help="of a made-up input; repeats",
    )
    add("--dim", type=size, action="append", default=[], metavar="NAME=N", help="a dynamic size; default: 1")


def add_model_suite_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for the suite model")
    group.add_argument("--model", type=Path, metavar="FILE", help="the ONNX model whose nodes are the cases")
    add_input_flags(group)


def model_order(arguments: argparse.Namespace) -> ModelOrder | None:
    if arguments.model:
        return ModelOrder(arguments.model, input_choice(arguments))
    if arguments.inputs or arguments.shape or arguments.dim:
        raise CannotDo("--inputs, --shape and --dim need --suite model and --model FILE.")
    return None


def input_choice(arguments: argparse.Namespace) -> "InputChoice":
    from runners.real_models.inputs import InputChoice  # late: it loads NumPy and ONNX

    return InputChoice(arguments.inputs, dict(arguments.shape), dict(arguments.dim))


def size(text: str) -> tuple[str, int]:
    name, value = flags.option(text)
    return name, flags.count(value)


def shape(text: str) -> tuple[str, tuple[int, ...]]:
    """Parses an input's name and sizes, written as 1,3,48 or 1x3x48 or [1, 3, 48]. A scalar has no sizes."""
    name, equals, written = text.rpartition("=")
    sizes = re.findall(r"[^,xX×\s]+", written.strip(" []()"))
    if not (name and equals and all(map(str.isdecimal, sizes))):
        raise argparse.ArgumentTypeError(f"{text!r} is not an input's name and its sizes, as in x=1,3,48,320")
    return name, tuple(map(int, sizes))
