"""Says which forms of an op a backend refuses, where it runs others."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runners.common.dtypes import dtype_order
from runners.documents import Result
from runners.faults.symptoms import cause_line
from runners.faults.wording import shortened

_MESSAGES_QUOTED = 2


def refused_forms(refused: Sequence[Result], running: Sequence[Result]) -> Iterator[str]:
    """Names the type or attribute that is to blame for each refusal, or else quotes its message.

    To be blamed, it must be the one thing in the case that no running case has. An attribute may be that by
    chance, so a message must name it too.
    """
    seen = {form for result in running for form in _forms(result)}
    dtypes: dict[str, set[str]] = {}
    features = set()
    messages: Counter[str] = Counter()
    for result in refused:
        unseen = _forms(result) - seen
        name, dtype = unseen.pop() if len(unseen) == 1 else ("", "")
        message = cause_line(result)
        if dtype:
            dtypes.setdefault(name, set()).add(dtype)
        elif name and (name in message or not message):
            features.add(name)
        else:
            messages[message] += 1
    for variable, own in sorted(dtypes.items()):
        yield f"refused where {variable} is {', '.join(sorted(own, key=dtype_order))}"
    for feature in sorted(features):
        yield f"refused with {feature} set"
    for message, _ in messages.most_common(_MESSAGES_QUOTED):
        yield f"refusal “{shortened(message)}”" if message else "some forms refused"


def _forms(result: Result) -> set[tuple[str, str]]:
    """Returns each type variable with its type, and each attribute or optional input with no type."""
    return {*result.types.items(), *((feature, "") for feature in result.features)}
