"""Turns whatever a backend raises into a verdict."""

from collections.abc import Iterator
from contextlib import contextmanager

from runners.cases.case import CaseEnded, Verdict
from runners.common.tracebacks import described
from runners.common.user_code import line_of_error
from runners.documents import REASONS
from runners.errors import CannotTry, Fallback, Mistake, TransferFailed, Unsupported


@contextmanager
def backend_at_work() -> Iterator[None]:
    """Raises CaseEnded, with the fitting verdict, for any exception inside the block."""
    try:
        yield
    except CaseEnded:
        raise
    except Unsupported as refusal:
        if refusal.reason not in REASONS:
            usage = 'Unsupported takes "op", "type" or "form", and then a message'
            raise Mistake(f"{line_of_error(refusal)}: {usage}. It got {refusal.reason!r}.") from None
        reason = REASONS[REASONS.index(refusal.reason)]  # the user's may be an enum, which the parent lacks
        raise CaseEnded(Verdict("unsupported", str(refusal), reason)) from None
    except Fallback as fallback:
        raise CaseEnded(Verdict("fallback", str(fallback))) from None
    except CannotTry as obstacle:
        raise CaseEnded(
            Verdict("skipped", str(obstacle), transfer_failed=isinstance(obstacle, TransferFailed))
        ) from None
    except MemoryError as error:
        raise CaseEnded(Verdict("error", f"It ran out of memory. {error}")) from None
    except Exception as error:
        raise CaseEnded(Verdict("error", described(error))) from None
