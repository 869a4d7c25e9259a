"""The Python with which a script that needs only torch calls an entry."""

import ast
import inspect
import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import torch

from runners.errors import CannotDo

_WITHOUT_A_SEED = "def wrapper_set_seed(op, *args, **kwargs):\n    return op(*args, **kwargs)\n\n\n"


def source_of(function: Any, op: str) -> str:
    """Returns statements that bind the name `function` to this one."""
    if _is_of_the_database(function):
        source = _definition(function)
        return _WITHOUT_A_SEED + source if "wrapper_set_seed" in source else source
    return f"function = {_reference_to(function, op)}"


def _is_of_the_database(function: Any) -> bool:
    return inspect.isfunction(function) and function.__module__.startswith("torch.testing")


def _definition(function: Any) -> str:
    """Returns the source of a function that the database itself defines."""
    code = function.__code__
    if function.__name__ != "<lambda>":
        return f"{textwrap.dedent(inspect.getsource(function))}\n\nfunction = {function.__name__}"
    tree = ast.parse(Path(code.co_filename).read_text(encoding="utf-8"))
    line, _, column, _ = next(place for place in code.co_positions() if place[2] != place[3])
    # Several may begin on one line, so the one is taken that holds this one's first instruction.
    holding = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda)
        and node.lineno == code.co_firstlineno
        and (node.lineno, node.col_offset) <= (line, column) <= (node.end_lineno, node.end_col_offset)
    ]
    return f"function = {ast.unparse(holding[0])}"


def _reference_to(function: Any, op: str) -> str:
    """Returns an expression that names one of PyTorch's functions."""
    if isinstance(function, partial):
        keywords = ", ".join(f"{name}={value!r}" for name, value in function.keywords.items())
        return f"lambda *args, **kwargs: {_reference_to(function.func, op)}(*args, {keywords}, **kwargs)"
    if code := getattr(function, "code_string", None):
        return _jitted(function, code)
    own_name = getattr(function, "__name__", "")
    names = (
        op if op.startswith("torch.") else f"torch.{op}",
        torch.overrides.resolve_name(function) or "",
        f"torch.{own_name}",
        f"torch.Tensor.{own_name}",
        f"torch.ops.aten.{own_name}",
    )
    for name in names:
        if name.startswith("torch.") and _object_named(name) is function:
            return name
    raise CannotDo(f"Opmatrix finds no public name for the function of {op}.")


def _jitted(function: Any, code: str) -> str:
    options = "".join(f", {name}={value!r}" for name, value in function.kwargs_dict.items())
    arguments = f"{code!r}, {function.return_by_ref}, {function.num_outputs}{options}"
    return f"torch.cuda.jiterator._JittedFunction({arguments})"


def _object_named(name: str) -> Any:
    found: Any = torch
    for part in name.split(".")[1:]:
        found = getattr(found, part, None)
    return found
