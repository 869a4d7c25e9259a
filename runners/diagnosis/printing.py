"""A diagnosis, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TypeVar

from runners.common.terminal import table_lines
from runners.diagnosis.documents import REFERENCES, Culprit, Diagnosis, Divergence, Doubt
from runners.faults.wording import counted
from runners.real_models.closeness import share_text

_Entry = TypeVar("_Entry", Culprit, Doubt)

_WIDTH = 110
_KINDS_SHOWN = 5
_NODES_SHOWN = 12
_OUTPUTS_SHOWN = 3
_LONGEST_NAME = 28


def diagnosis_lines(diagnosis: Diagnosis) -> Iterator[str]:
    yield f"{diagnosis.backend} {diagnosis.version}".strip() + f": {diagnosis.verdict}"
    yield from _wrapped(diagnosis.summary)
    yield from _entries(diagnosis.culprits)
    yield from _entries(diagnosis.undecided)
    if diagnosis.growth or diagnosis.against:
        yield ""
        yield from _table(diagnosis)
    yield ""
    if diagnosis.expected_from:
        judges = (f"{judge} ({counted(count, 'node')})" for judge, count in diagnosis.expected_from.items())
        yield from _wrapped(f"Expected values: {', '.join(judges)}.")
    for note in diagnosis.notes:
        yield from _wrapped(note)
    if diagnosis.reproductions:
        first, *others = diagnosis.reproductions
        more = f" Folders in it hold {len(others)} more." if others else ""
        yield f"Written to {first}, with those nodes' weights and inputs.{more}"
        yield f"Run it with: python {first}/reproduce.py"


def _entries(entries: Sequence[_Entry]) -> Iterator[str]:
    """Yields the lines of one entry for each list of ops, since a model repeats its layers."""
    by_ops: dict[tuple[str, ...], list[_Entry]] = {}
    for entry in entries:
        by_ops.setdefault(tuple(entry.ops), []).append(entry)
    for first, *alike in list(by_ops.values())[:_KINDS_SHOWN]:
        yield ""
        yield from _wrapped(_heading(first))
        yield from _wrapped(first.detail, indent="  ")
        if isinstance(first, Culprit) and first.expected_from not in ("", REFERENCES):
            yield f"  Expected values: {first.expected_from}."
        if alike:
            yield f"  And {len(alike):,} more of the same ops. --json has them."
    if len(by_ops) > _KINDS_SHOWN:
        yield f"\n--json has {counted(len(by_ops) - _KINDS_SHOWN, 'other kind')}."


def _heading(entry: Culprit | Doubt) -> str:
    names = entry.nodes if len(entry.nodes) == 1 else map(_shortened, entry.nodes)
    nodes = [f"{op} {name}" for op, name in zip(entry.ops, names, strict=True)]
    text = ", ".join(nodes[:_NODES_SHOWN]) or "the whole model"
    if len(nodes) > _NODES_SHOWN:
        text += f" and {len(nodes) - _NODES_SHOWN} more"
    if isinstance(entry, Doubt):
        return f"Undecided: {text}"
    kind = "node" if entry.kind == "node" else f"fusion of {len(nodes)} nodes"
    return f"Culprit ({kind}, {entry.symptom}): {text}" + (f", in {entry.inside}" if entry.inside else "")


def _table(diagnosis: Diagnosis) -> Iterator[str]:
    worst_outputs = sorted(diagnosis.outputs, key=lambda output: -output.share)[:_OUTPUTS_SHOWN]
    against = [f"From {diagnosis.against}"] if diagnosis.against else []
    rows = [["At", "Op", "Node", "Off by", *against, ""]]
    for row in (*diagnosis.growth, *worst_outputs):
        cells = [str(row.position or ""), row.op or "output", _shortened(row.node or row.value)]
        cells.append(_difference(row, row.share, row.elements))
        if against:
            cells.append(_difference(row, row.share_against, row.elements_against))
        rows.append([*cells, ", ".join(row.marks)])
    yield from table_lines(rows)


def _difference(row: Divergence, share: float | None, elements: int | None) -> str:
    if share is None:
        return ""
    if row.is_integer and elements and (row.marks or not row.op):
        return f"{elements:,} of {row.size:,}"
    return share_text(share)


def _shortened(name: str) -> str:
    """Keeps the end of a long name, which is where exporters put what tells nodes apart."""
    return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
