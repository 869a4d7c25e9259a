"""Faults as a list for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from runners.faults.fault import Fault, most_urgent_first
from runners.faults.wording import counted, listed

_WIDTH = 110
_OPS_NAMED = 5
_INDENT = " " * 21

REFUSAL_ADVICE = (
    "An error counts as a bug, and a refusal does not. If these mean that the runtime lacks something, "
    "have the adapter raise NotImplementedError for them:"
)


def refusal_snippet(faults: Sequence[Fault]) -> str:
    """Returns Python for an adapter, which turns these faults' errors into refusals."""
    found = dict.fromkeys(fault.refusal_words for fault in faults if fault.refusal_words)
    needed = [words for words in found if not any(other in words for other in found if other != words)]
    listing = "\n".join(f"        {words!r}," for words in needed)
    return (
        "except Exception as error:  # around what prepare() and run() do\n"
        f"    refusals = [\n{listing}\n    ]\n"
        "    if any(words in str(error) for words in refusals):\n"
        "        raise NotImplementedError(str(error)) from error\n"
        "    raise"
    )


def count_in_words(faults: Sequence[Fault]) -> str:
    """Returns a phrase such as "19 faults explain 1,962 failing cases"."""
    cases = sum(len(fault.cases) for fault in faults)
    noun, ending = ("gap", "refused") if faults[0].kind == "refusal" else ("fault", "failing")
    verb = "explains" if len(faults) == 1 else "explain"
    return f"{counted(len(faults), noun)} {verb} {counted(cases, f'{ending} case')}"


def faults_as_text(faults: Sequence[Fault], most: int | None = None) -> str:
    """Lists one backend's faults under a heading for each kind, with at most `most` of a kind."""
    lines = [f"{count_in_words(faults)}."]
    is_cut = False
    for heading, of_kind in groupby(most_urgent_first(faults), lambda fault: fault.heading):
        own = list(of_kind)
        lines += ["", heading, *(line for fault in own[:most] for line in _lines(fault))]
        if most and len(own) > most:
            lines.append(f"{_INDENT}and {len(own) - most:,} more")
            is_cut = True
        if own[0].kind == "likely-refusal":
            lines += ["", textwrap.indent(textwrap.fill(REFUSAL_ADVICE, _WIDTH - 2), "  ")]
            lines.append(textwrap.indent(refusal_snippet(own), "    "))
    if is_cut:
        lines += ["", "`opmatrix faults REPORT` lists them all."]
    return "\n".join(lines)


def _lines(fault: Fault) -> Iterator[str]:
    start = f"  {fault.id} {len(fault.cases):>6,}  "
    yield textwrap.fill(fault.title, _WIDTH, initial_indent=start, subsequent_indent=_INDENT)
    if not all(op in fault.title for op in fault.ops):
        yield textwrap.fill(
            f"({listed(fault.ops, _OPS_NAMED)})", _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT
        )
