"""How one case ended, as far as its own result tells."""

import re
from typing import Literal, NamedTuple

from runners.documents import RIGHT_ALONE, SAMPLES_LINE, SHRUNK_TO, Result
from runners.faults.graphs import is_graph
from runners.faults.messages import cause_in_crash, cause_in_error, template_of

Ending = Literal[
    "values",
    "shape",
    "type",
    "distribution",
    "input",
    "fail",
    "error",
    "crash",
    "timeout",
    "unsupported",
    "fallback",
]
WRONG_RESULTS: tuple[Ending, ...] = ("values", "shape", "type", "distribution", "input")

# The first pattern that a failure's message has names its ending.
_OUR_COMPARISONS: tuple[tuple[Ending, re.Pattern[str]], ...] = (
    ("input", re.compile(r"^It changed its input ")),
    ("shape", re.compile(r": expected (shape|a sequence of) |^Expected \d+ output")),
    ("type", re.compile(r": expected (type|a tensor|a sequence|no value)\b")),
    ("distribution", re.compile(r" of [\d,]+ draws\b| cannot be drawn")),
    ("values", re.compile(r"^Output ")),
)
_COMPARISON = re.compile(
    r"\bassert|\bexpected\b.*\b(got|actual|but|equal)|\bexpected:|\bvalue of:|mismatch"
    r"|\bdiff(er|\b)|tolerance|\b(abs|rel)\w* err|\b(REQUIRE|CHECK|EXPECT)\w*\("
    r"|\bnot (all ?)?(close|equal|almost)|\b(wrong|incorrect) (result|value|answer|output)|^wrong$|\bERR = ",
    re.IGNORECASE,
)
_RAISED = re.compile(r"^(E +)?(?![\w.]*(Assert|Comparison))[\w.]*(Error|Exception): ", re.MULTILINE)
_OUR_ADDITIONS = re.compile(f"{SHRUNK_TO}|{RIGHT_ALONE}|\n{SAMPLES_LINE} ")
_SAYS_NOTHING = re.compile(r"((test )?(fail|failed|failure|error))?", re.IGNORECASE)


class Symptom(NamedTuple):
    """How a case ended, and its message without names and numbers.

    There is no template if the message tells nothing of the cause, as when it only compares two numbers.
    """

    ending: Ending
    template: str = ""


def symptom_of(result: Result) -> Symptom:
    """Returns the symptom of a case that failed or was refused."""
    message = result.message or ""
    if result.outcome == "fail" and (result.op or is_graph(result)):
        for ending, pattern in _OUR_COMPARISONS:
            if pattern.search(message[:200]):
                return Symptom(ending)
    cause = cause_line(result)
    ending = _ending(result, cause)
    # With no op to go by, even a comparison's wording is the best lead.
    if (ending == "values" and result.op) or _SAYS_NOTHING.fullmatch(cause):
        return Symptom(ending)
    return Symptom(ending, template_of(cause, result.op))


def cause_line(result: Result) -> str:
    """Returns the line of the result's message that gives its cause, or ""."""
    if result.outcome == "timeout":
        return ""
    message = _OUR_ADDITIONS.split(result.message or "", maxsplit=1)[0]
    return cause_in_crash(message) if result.outcome == "crash" else cause_in_error(message, result.op)


def _ending(result: Result, cause: str) -> Ending:
    if result.outcome in ("pass", "skipped"):
        raise ValueError(f"{result.case} has no symptom: its outcome is {result.outcome}.")
    if result.outcome != "fail":
        return result.outcome
    # pytest reports any exception in a test as a failure.
    message = (result.message or "")[:4000]
    if _RAISED.search(message):
        return "error"
    is_assertion = "AssertionError" in message or "Expected equality" in message
    return "values" if is_assertion or _COMPARISON.search(cause) else "fail"
