from collections.abc import Iterable
from dataclasses import dataclass

from catalog.models import CaseResult, KnownIssue
from runners.documents import FAILURES


@dataclass(frozen=True)
class Standing:
    issue: KnownIssue
    failures: int  # in the matrix, that it matches
    cells: list[tuple[str, str, str]]  # the backend, domain and op of those


def standings(issues: Iterable[KnownIssue]) -> list[Standing]:
    failing = list(
        CaseResult.objects.filter(outcome__in=FAILURES).values_list(
            "state__backend__slug", "state__suite", "op__domain__name", "op__name", "case"
        )
    )
    found = []
    for issue in issues:
        matched = [
            (slug, domain, op)
            for slug, suite, domain, op, case in failing
            if issue.covers(slug, suite, domain or "", op, case)
        ]
        found.append(Standing(issue, len(matched), sorted({each for each in matched if each[2]})))
    return found
