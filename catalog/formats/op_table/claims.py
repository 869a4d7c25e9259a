"""The claims that rows make, and what becomes of several about one op."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from catalog.formats.op_table.problems import Problems, examples
from catalog.formats.op_table.words import LONGEST_TEXT
from runners.documents import DeclaredOp

BackendOp = tuple[str, str, str]  # backend, domain, op


class RowClaim(NamedTuple):
    """What one row declares of one op for one backend."""

    backend: str
    domain: str
    entry: DeclaredOp
    line: int
    table: int  # its header's line
    is_one_form: bool = False  # as of `Conv (depthwise)`
    variant: tuple[str, ...] = ()  # what tells it from other rows of the op, such as an attribute

    @property
    def backend_op(self) -> BackendOp:
        return self.backend, self.domain, self.entry.name


def settled(claims: Sequence[RowClaim], in_doubt: set[BackendOp], problems: Problems) -> list[RowClaim]:
    """Joins the claims about forms of one op. Drops every claim of an op that has a row in doubt."""
    by_scope: dict[object, list[RowClaim]] = defaultdict(list)
    for claim in claims:
        by_scope[claim.backend_op, claim.entry.versions, frozenset(claim.entry.dtypes or ())].append(claim)
    kept: list[RowClaim] = []
    contradicted = set()
    for rivals in by_scope.values():
        if _contradict(rivals, problems):
            contradicted.add(rivals[0].backend_op)
        kept += _joined(rivals, problems)
    if overlap := next(_overlaps(list(by_scope.values())), None):
        problems.warnings.append(overlap)
    dropped = in_doubt | contradicted
    if also := sorted({claim.entry.name for claim in kept if claim.backend_op in in_doubt}):
        problems.warnings.append(f"Left out, since another of their rows is in doubt: {examples(also)}.")
    return sorted((claim for claim in kept if claim.backend_op not in dropped), key=lambda claim: claim.line)


def _contradict(rivals: Sequence[RowClaim], problems: Problems) -> bool:
    """True if two rows about the whole op disagree, which it records."""
    whole = [claim for claim in rivals if not claim.is_one_form]
    found = False
    for claim in whole[1:]:
        first = whole[0]
        is_other_variant = claim.table == first.table and claim.variant != first.variant
        if bool(claim.entry.supported) != bool(first.entry.supported) and not is_other_variant:
            found = True
            problems.doubt(
                claim.line,
                f"line {first.line} says otherwise of {claim.entry.name[:50]}. Keep one row, marked partial "
                "if need be. To read one section of several, name its heading in the parameter column.",
                [first.line, claim.line],
            )
    return found


def _joined(rivals: Sequence[RowClaim], problems: Problems) -> Sequence[RowClaim]:
    """Returns what stands of the claims about one op, version and type. Differing ones make it partial."""
    first = rivals[0]
    supports = {claim.entry.supported for claim in rivals}
    has_whole = not all(claim.is_one_form for claim in rivals)
    if has_whole and len(supports) == 1:
        return [claim for claim in rivals if not claim.is_one_form]
    if supports == {False}:
        problems.doubt(
            first.line,
            f"it denies one form of {first.entry.name}, and leaves out the others. Add a row for the op.",
        )
        return []
    notes = " ".join(dict.fromkeys(claim.entry.note for claim in rivals if claim.entry.note))
    return [
        first._replace(entry=replace(first.entry, supported="partial", note=notes[:LONGEST_TEXT] or None))
    ]


def _overlaps(groups: Sequence[Sequence[RowClaim]]) -> Iterator[str]:
    for first, *others in groups:
        for claim in others:
            if claim.table != first.table:
                yield (
                    f"{claim.entry.name} is in two tables, on lines {first.line} and {claim.line}. "
                    "All tables were read as one backend's. "
                    "To read one section of several, name its heading in the parameter column."
                )
