"""Reads the verdict of a model that did not run."""

from runners.cases.case import Verdict
from runners.faults.messages import line_of_error, template_of

_LONGEST_CAUSE = 400


def is_refusal(failure: Verdict) -> bool:
    return failure.outcome in ("unsupported", "fallback")


def cause_of(failure: Verdict) -> str:
    """In one line."""
    is_ours = failure.outcome in ("crash", "timeout", "skipped")  # our own words come first in those
    line = " ".join(failure.message.split()) if is_ours else line_of_error(failure.message, None)
    return f"{line[:_LONGEST_CAUSE].rstrip('.')}."


def is_same_failure(left: Verdict | None, right: Verdict | None) -> bool:
    """But for the names and the numbers in their messages."""
    if left is None or right is None or left.outcome != right.outcome:
        return False
    if left.outcome in ("crash", "timeout"):
        return True
    return template_of(cause_of(left), None) == template_of(cause_of(right), None)
