"""Checks of what users pass, which raise where the user's line is still on the stack."""

import difflib
import math
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from runners.common.user_code import line_of_frame
from runners.sources.kernels.draw import kernel_dtype

_LONGEST_NAME = 200


def callers_line() -> str:
    """The line that called the function which calls this."""
    return line_of_frame(sys._getframe(2))


def check_name(what: str, name: object) -> str:
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    if not (isinstance(name, str) and is_text and 0 < len(name) <= _LONGEST_NAME):
        raise ValueError(f"{name!r} is no name for {what}.")
    return plain(name)


def plain(text: str) -> str:
    """Without its class, such as an enum, which only a process that imports the user's file would know."""
    return "".join(text)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        close = difflib.get_close_matches(str(value), choices, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices) or 'none yet'}."
        raise ValueError(f"{value!r} is not {what}. {hint}")


def ulps_by_dtype(ulps: float | Mapping[Any, float] | None, dtypes: Collection[str]) -> dict[str, float]:
    if ulps is None:
        return {}
    given = ulps if isinstance(ulps, Mapping) else dict.fromkeys(dtypes, ulps)
    checked = {kernel_dtype(dtype): float(number) for dtype, number in given.items()}
    for dtype, number in checked.items():
        check_choice("among the op's types", dtype, dtypes)
        if not 0 <= number < math.inf:
            raise ValueError(f"ulps must be 0 or more, and not {number}.")
    return checked


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One value stands for a list of it."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def dtype_names(dtypes: Any) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(map(kernel_dtype, as_tuple(dtypes))))
    if not names:
        raise ValueError("dtypes is empty.")
    return names
