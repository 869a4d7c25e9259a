"""Finds the cases that known issues cover, without trying each issue on each case."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from catalog.models import KnownIssue


class CasePlace(NamedTuple):
    """All that a known issue's patterns are matched against, for one case."""

    slug: str
    suite: str
    domain: str
    op: str  # empty for a case of no op
    case: str


class CaseIndex:
    """Cases indexed by name, op and backend."""

    def __init__(self, places: Iterable[CasePlace]) -> None:
        self._places = list(places)
        self._by_case: dict[str, list[CasePlace]] = defaultdict(list)
        self._by_op: dict[str, list[CasePlace]] = defaultdict(list)
        self._by_slug: dict[str, list[CasePlace]] = defaultdict(list)
        for place in self._places:
            self._by_case[place.case].append(place)
            self._by_op[place.op].append(place)
            self._by_slug[place.slug].append(place)

    def covered_by(self, issue: KnownIssue) -> list[CasePlace]:
        return [place for place in self._candidates(issue) if issue.covers(*place)]

    def first_issues(self, issues: Iterable[KnownIssue]) -> dict[CasePlace, KnownIssue]:
        """Returns the first issue that covers each case, for the cases that have one."""
        found: dict[CasePlace, KnownIssue] = {}
        for issue in issues:
            for place in self._candidates(issue):
                if place not in found and issue.covers(*place):
                    found[place] = issue
        return found

    def _candidates(self, issue: KnownIssue) -> list[CasePlace]:
        """Narrows the cases down to those that the issue may cover, by the fixed text in its patterns."""
        if issue.exact_cases:
            names = dict.fromkeys(case for _, _, case in issue.exact_cases)
            return [place for name in names for place in self._by_case.get(name, ())]
        if "*" not in issue.case:
            return self._by_case.get(issue.case, [])
        if "*" not in issue.op:
            places = self._by_op.get(issue.op, [])
        elif "*" not in issue.backend:
            places = self._by_slug.get(issue.backend, [])
        else:
            places = self._places
        in_case, in_op = (max(pattern.split("*"), key=len) for pattern in (issue.case, issue.op))
        return [place for place in places if in_case in place.case and in_op in place.op]
