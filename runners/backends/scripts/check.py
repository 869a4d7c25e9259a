"""The part of a reproduction that opens the case, runs it, and compares the outputs."""

import contextlib
import copy
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np


def numbers(actual: Any, packed: dict[str, Any]) -> Any:
    """Decodes the bytes of a type that NumPy lacks into float64, through a table of its values."""
    if actual.dtype.isbuiltin == 2:  # the backend has a library that adds it
        return actual.astype(np.float64)
    width = packed["table"].size.bit_length() - 1
    bits = np.unpackbits(np.frombuffer(actual.tobytes(), np.uint8), bitorder="little")
    codes = bits[: packed["values"].size * width].reshape(-1, width) @ (1 << np.arange(width))
    return packed["table"][codes].reshape(packed["shape"])


def problem_in_sequence(actual: Any, expected: list[Any] | None, allowed: Any) -> str | None:
    """Says what is wrong with a sequence or an empty optional, if anything."""
    if not isinstance(actual, type(expected)) or len(actual or ()) != len(expected or ()):
        return f"expected {expected}, got {actual}"
    for got, wanted in zip(actual or (), expected or (), strict=True):
        if found := problem(got, wanted, None, allowed):
            return found
    return None


def problem(actual: Any, expected: Any, dtype: str | None, allowed: Any) -> str | None:
    """Says what is wrong with one value, if anything. `allowed` is how far each element may be off."""
    if expected is None or isinstance(expected, list):
        return problem_in_sequence(actual, expected, allowed)
    actual = np.asarray(actual)
    if isinstance(expected, dict):
        actual = numbers(actual, expected)
        expected = expected["values"]
        dtype = "float64"
    if expected.dtype.kind == "U":
        actual = actual.astype(str)
        dtype = str(actual.dtype)
    if (str(actual.dtype), actual.shape) != (dtype or str(expected.dtype), expected.shape):
        return f"expected {dtype or expected.dtype}{expected.shape}, got {actual.dtype}{actual.shape}"
    wrong = (actual != expected) & ((actual == actual) | (expected == expected))  # NaN matches NaN
    if np.any(allowed):
        wrong &= ~(np.abs(actual.astype(np.complex128) - expected) <= allowed) & ~np.isinf(allowed)
    if not wrong.any():
        return None
    at = tuple(map(int, np.argwhere(wrong)[0]))
    return (
        f"at {list(at)} expected {expected[at]!s}, got {actual[at]!s} ({wrong.sum()} of {wrong.size} differ)"
    )


def problems(case: dict[str, Any], run: Any) -> Iterator[str]:
    """Runs the case once, and yields all that is wrong."""
    feeds = copy.deepcopy(case["inputs"])
    outputs = list(run(feeds))
    expected = case["expected"]
    if len(outputs) != len(expected):
        yield f"expected {len(expected)} outputs, got {len(outputs)}"
    for index, facts in enumerate(zip(outputs, expected, case["dtypes"], case["allowed"], strict=False)):
        if found := problem(*facts):
            yield f"output {index}: {found}"
    for name, before in case["inputs"].items():
        now, then = (value["bytes"] if isinstance(value, dict) else value for value in (feeds[name], before))
        if problem(now, then, None, 0):
            yield f"input {name} was changed"
    if case["signed_zeros"] and (np.signbit(outputs[0]) != np.signbit(expected[0])).any():
        yield f"expected {expected[0].flat[0]}, got {outputs[0].flat[0]}"
    for point, share, margin in case["shares"]:
        draws = numbers(outputs[0], expected[0]) if isinstance(expected[0], dict) else outputs[0]
        seen = np.mean(draws <= point)
        if abs(seen - share) > margin:
            yield f"{seen:.1%} of the draws are at most {point}, where {share:.1%} should be"


def opened(load: Any) -> tuple[dict[str, Any], Any, Any]:
    """Reads and loads the case. Returns it with the two functions that `load` gives."""
    here = Path(__file__).parent
    data = np.load(here / "data.npz")
    case = json.loads(
        (here / "case.json").read_text(),
        object_hook=lambda entry: data[entry["$"]] if "$" in entry else entry,
    )
    loaded = load(case, (here / case["program"]).read_bytes())
    run, resident = (loaded, None) if callable(loaded) else loaded  # one that cannot time gives only `run`
    if case["inputs_to_run_first"]:
        with contextlib.suppress(Exception):
            run(case["inputs_to_run_first"])
    return case, run, resident


def report(found: Iterable[str]) -> int:
    """Prints each problem once, and gives the exit status."""
    distinct = dict.fromkeys(found)
    print("\n".join(distinct) or "It passes.")
    return 1 if distinct else 0


def main(load: Any) -> int:
    case, run, _ = opened(load)
    return report(problems(case, run))
