"""A gate's new findings as readers get them: one row for a kind and an op, whatever its types and suites."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from catalog.models import KnownIssue
from catalog.queries.comparison import FindingLine, SuiteComparison
from catalog.queries.findings import Finding


class FindingRow(NamedTuple):
    """The new findings of one kind about one op."""

    first: Finding
    others: int  # how many more there are like it
    known_issue: KnownIssue | None


def finding_rows(comparisons: Iterable[SuiteComparison]) -> list[FindingRow]:
    """Groups the new findings into rows. Those that an issue excuses come last."""
    groups: dict[tuple[bool, str, str, str], list[FindingLine]] = defaultdict(list)
    for comparison in comparisons:
        for line in comparison.finding_lines:
            finding = line.finding
            op = finding.op.name if finding.op else ""
            groups[bool(line.known_issue), finding.backend.slug, finding.kind, op].append(line)
    return [
        FindingRow(lines[0].finding, len({line.finding.detail for line in lines}) - 1, lines[0].known_issue)
        for _, lines in sorted(groups.items())
    ]
