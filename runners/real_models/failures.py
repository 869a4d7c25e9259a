"""Reads the verdict of a model that did not run."""

from runners.cases.case import Verdict
from runners.faults.messages import cause_in_error, template_of

_SHORT_MESSAGE = 160
_LONGEST_CAUSE = 400


def is_refusal(failure: Verdict) -> bool:
    """True if the backend has declined the model, and has not failed at it."""
    return failure.outcome in ("unsupported", "fallback")


def cause_of(failure: Verdict) -> str:
    """Returns the failure's message in one line: all of a short one, or else the line that says most."""
    line = " ".join(failure.message.split())
    is_ours = failure.outcome in ("crash", "timeout", "skipped")  # our own words come first in those
    if len(line) > _SHORT_MESSAGE and not is_ours:
        line = cause_in_error(failure.message, None)
    return f"{line[:_LONGEST_CAUSE].rstrip('.')}."


def is_same_failure(left: Verdict | None, right: Verdict | None) -> bool:
    """True if both have failed in the same way, but for the names and the numbers in their messages."""
    if left is None or right is None or left.outcome != right.outcome:
        return False
    if left.outcome in ("crash", "timeout"):
        return True
    return _template(left) == _template(right)


def _template(failure: Verdict) -> str:
    return template_of(cause_in_error(failure.message, None), None)
