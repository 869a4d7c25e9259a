"""Tells PyTorch's refusals and graph breaks from its errors."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from runners.documents import NO_KERNEL
from runners.errors import CannotTry, Fallback, Unsupported

REFUSAL = re.compile(
    r"not implemented for|not supported|doesn't support|does not support|[Uu]nsupported|Cannot convert"
)
_OTHER_REFUSAL = re.compile(r"\bnot (yet |currently )?(implemented|supported)|\bonly support", re.IGNORECASE)
_MISSING_KERNEL = re.compile(
    r"Could not run '(\S+)' with arguments from|The operator '(\S+)' is not currently implemented"
    r"|^(convolution\w*_overrideable):? (?:not implemented|You are likely triggering)"
)
_A_TYPE = re.compile(
    r"\b(d?type|half|bool|byte|char|short|long|double|u?int\d*|b?float\d*|complex\w*|fp\d+)\b", re.IGNORECASE
)
# Python's words for a bug, and PyTorch's for tensors that overlap.
_NO_REFUSAL = re.compile(
    r"unsupported opera(nd|tion:)|object does(n't| not) support|not supported between inst"
)
_NO_GRAPH = "found no compiled frames"


@contextmanager
def refusals() -> Iterator[None]:
    """Raises Unsupported, Fallback or CannotTry in place of the exceptions that mean so."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error)) from error
    except Exception as error:
        if meaning := _meaning(error):
            raise meaning from error
        raise


def _meaning(error: BaseException) -> Exception | None:
    """Returns the exception to raise in its place, or None if it is an error."""
    if isinstance(error, Unsupported | Fallback | CannotTry):
        return None
    if inner := getattr(error, "inner_exception", None):  # what a compiler has raised
        return inner if isinstance(inner, Unsupported | Fallback | CannotTry) else _meaning(inner)
    line = str(error).strip().partition("\n")[0]
    if _NO_GRAPH in line:
        return CannotTry("Nothing reached the compiler.")
    if _is_graph_break(error):
        return Fallback(f"A graph break: {line}")
    if missing := _MISSING_KERNEL.search(line):
        name = next(filter(None, missing.groups()))
        if "::" not in name:
            name = f"aten::{name}"
        return Unsupported("op", f"{NO_KERNEL} {name}.")
    if "does not have a deterministic implementation" in line:
        return Unsupported("form", line)
    if _NO_REFUSAL.search(line):
        return None
    if isinstance(error, NotImplementedError) or REFUSAL.search(line) or _OTHER_REFUSAL.search(line):
        return Unsupported("type" if _A_TYPE.search(line) else "form", line or "NotImplementedError")
    return None


def _is_graph_break(error: BaseException) -> bool:
    errors = sys.modules.get("torch._dynamo.exc")  # loaded, if anything was compiled
    return errors is not None and isinstance(error, errors.Unsupported | errors.UserError)
