"""Says which forms of an op a backend refuses, where it runs others."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runners.documents import Result
from runners.dtypes import dtype_order
from runners.faults.symptoms import cause_line

_MESSAGES_QUOTED = 2
_LONGEST_MESSAGE = 140


def refused_forms(refused: Sequence[Result], running: Sequence[Result]) -> Iterator[str]:
    """A type or attribute is blamed only if it is the one thing in a refusal that no running case has."""
    seen = {form for result in running for form in _forms(result)}
    dtypes: dict[str, set[str]] = {}
    features = set()
    messages: Counter[str] = Counter()
    for result in refused:
        unseen = _forms(result) - seen
        if len(unseen) != 1:
            messages[cause_line(result)] += 1
            continue
        name, dtype = unseen.pop()
        if dtype:
            dtypes.setdefault(name, set()).add(dtype)
        else:
            features.add(name)
    for variable, own in sorted(dtypes.items()):
        yield f"refused where {variable} is {', '.join(sorted(own, key=dtype_order))}"
    for feature in sorted(features):
        yield f"refused with {feature} set"
    short = [message for message, _ in messages.most_common() if 0 < len(message) <= _LONGEST_MESSAGE]
    for message in short[:_MESSAGES_QUOTED]:
        yield f"some forms refused: “{message}”"
    if messages and not short:
        yield "some forms refused"


def _forms(result: Result) -> set[tuple[str, str]]:
    """Each type variable with its type, and each attribute or optional input with none."""
    return {*result.types.items(), *((feature, "") for feature in result.features)}
