"""Checks the arguments of the public API at once, so that a traceback shows the user's own line."""

import difflib
import math
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from runners.common.user_code import line_of_frame
from runners.sources.kernels.draw import kernel_dtype

_LONGEST_NAME = 200


def callers_line() -> str:
    """Returns the file and line that called the function which calls this."""
    return line_of_frame(sys._getframe(2))


def check_name(what: str, name: object) -> str:
    """Returns the name as a plain string. Raises ValueError if it is unfit to name `what`."""
    if not (isinstance(name, str) and _is_fit_name(name)):
        raise ValueError(f"{name!r} is no name for {what}.")
    return plain_str(name)


def _is_fit_name(name: str) -> bool:
    return name.isprintable() and name == name.strip() and 0 < len(name) <= _LONGEST_NAME


def plain_str(text: str) -> str:
    """Returns the text as a `str`, and not as a subclass such as an enum.

    Only a process that imports the user's file would know the subclass.
    """
    return "".join(text)


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raises ValueError, with the closest choice as a hint, unless the value is one of the choices."""
    if value not in choices:
        close = difflib.get_close_matches(str(value), choices, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices) or 'none yet'}."
        raise ValueError(f"{value!r} is not {what}. {hint}")


def ulps_by_dtype(ulps: float | Mapping[Any, float] | None, dtypes: Collection[str]) -> dict[str, float]:
    """Returns the tolerance of each type that has one. A single number holds for all types."""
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
    """Returns the given values as a tuple. A single value, or a string, becomes a tuple of one."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def dtype_names(dtypes: Any) -> tuple[str, ...]:
    """Returns Opmatrix's names for these types, each once. Raises ValueError if there are none."""
    names = tuple(dict.fromkeys(map(kernel_dtype, as_tuple(dtypes))))
    if not names:
        raise ValueError("dtypes is empty.")
    return names
