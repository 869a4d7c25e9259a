"""The findings that a run would add to its base, under today's contracts and declaration."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from catalog.formats.packed_cases import Kind, kind_of
from catalog.models import Backend, Op
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims
from catalog.queries.findings import Finding
from catalog.queries.op_versions import versions_of
from catalog.rules.branch_state import changed_cases
from catalog.rules.cases import Cases
from catalog.rules.declared import OpClaims
from catalog.rules.determinism import Repeatability
from catalog.rules.fast_math import allowed_flags
from catalog.rules.finding_changes import new_disagreements
from catalog.rules.findings import FindingSubject
from catalog.rules.suite_evidence import SuiteEvidence
from runners.contracts.costs import Cost, Timed, cost_of, timed_of
from runners.documents import LAWS_SUITE, Determinism

Suites = Mapping[str, SuiteEvidence]  # by name


@dataclass
class _Measured:
    """What was measured of one op, or of the backend as a whole."""

    kinds: Counter[Kind] = field(default_factory=Counter)
    repeatability: list[Repeatability] = field(default_factory=list)
    relaxations: list[tuple[str, str]] = field(default_factory=list)
    broken_laws: list[str] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)


def new_findings(
    backend: Backend,
    suite: str,
    before: SuiteEvidence,
    after: SuiteEvidence,
    other_suites: Callable[[], Suites],
) -> list[Finding]:
    """Returns the findings that `after` has and `before` lacks.

    `other_suites` reads the rest of the base, which may have a finding already, or may refute it.
    """
    names = {(now.domain, now.result.op) for _, now in changed_cases(before.cases, after.cases) if now}
    names |= {(seen.domain, seen.entry.op) for seen in after.observed}
    names |= {(sound.domain, sound.timing.op) for sound in after.timings.values()}
    if not names:
        return []
    rules = _FindingRules(backend, names)
    if not list(rules.new_findings({suite: before}, {suite: after})):
        return []
    others = other_suites()
    return list(rules.new_findings({**others, suite: before}, {**others, suite: after}))


class _FindingRules:
    """Applies the rules of findings to the ops with these domains and names."""

    def __init__(self, backend: Backend, names: set[tuple[str, str | None]]) -> None:
        listed = Op.objects.listed().filter(domain__name__in={domain for domain, _ in names})
        by_name = ops_by_name(listed.select_related("domain").defer("description"))
        touched = {op for name, op in by_name.items() if name in names}
        self._ops = {name: op for name, op in by_name.items() if op in touched}  # their aliases too
        self._forms = versions_of(listed)
        self._backend = backend
        self._claims = Claims([backend])

    def new_findings(self, before: Suites, after: Suites) -> Iterator[Finding]:
        earlier, later = self._by_op(before), self._by_op(after)
        for op in sorted(later, key=lambda op: (op.domain.name, op.name) if op else ("", "")):
            subjects = self._subject(op, earlier[op]), self._subject(op, later[op])
            for kind, found in new_disagreements(*subjects):
                yield Finding(kind, self._backend, op, found.version, found.dtype, found.detail)

    def _subject(self, op: Op | None, measured: _Measured) -> FindingSubject:
        claims, backend = self._claims, self._backend
        flags = allowed_flags(claims.declaration(backend))
        if op is None:
            return FindingSubject(
                OpClaims(),
                relaxations=measured.relaxations,
                allowed_flags=flags,
                broken_laws=measured.broken_laws,
            )
        kinds = [_cases(kind, number) for kind, number in measured.kinds.items()]
        tried = [cases for cases in kinds if cases.is_evidence]
        return FindingSubject(
            claims.of(backend, op, self._forms.get(op.pk, ())),
            cases=tried,
            references={cases.dtype for cases in kinds if cases.is_reference},
            unmet={dtype: claims.unmet(backend, op, dtype) for dtype in {cases.dtype for cases in tried}},
            contract=op.contract,
            repeatability=measured.repeatability,
            relaxations=measured.relaxations,
            allowed_flags=flags,
            costs=measured.costs,
        )

    def _by_op(self, suites: Suites) -> dict[Op | None, _Measured]:
        found: dict[Op | None, _Measured] = defaultdict(_Measured)
        for suite, evidence in suites.items():
            for case in evidence.cases.values():
                result = case.result
                if op := self._ops.get((case.domain, result.op or "")):
                    found[op].kinds[kind_of(result)] += 1
                elif suite == LAWS_SUITE and not result.op and result.outcome == "fail":
                    found[None].broken_laws.append(result.case)
            for entry, domain in evidence.observed:
                op = self._ops.get((domain, entry.op or ""))
                if entry.op and not op:
                    continue
                if isinstance(entry, Determinism):
                    found[op].repeatability.append(_repeatability(entry))
                elif entry.observed:
                    found[op].relaxations.append((entry.flag, entry.witness or ""))
            for op, cost in self._costs(evidence):
                found[op].costs.append(cost)
        return found

    def _costs(self, evidence: SuiteEvidence) -> Iterator[tuple[Op, Cost]]:
        groups: dict[tuple[Op, str], list[Timed]] = defaultdict(list)
        yardsticks = []
        for timing, domain, _ in evidence.timings.values():
            op = self._ops.get((domain, timing.op or ""))
            timed = timed_of(timing)
            if not timed:
                continue
            if op:
                timed = timed._replace(op=op.name)  # the report may have an alias
                groups[op, timed.dtype].append(timed)
            if timed.yardstick:
                yardsticks.append(timed)
        for (op, _), cases in groups.items():
            yield op, cost_of(cases, yardsticks)


def _cases(kind: Kind, number: int) -> Cases:
    return Cases(**kind._asdict(), number=number)._replace(types=dict(kind.types))


def _repeatability(entry: Determinism) -> Repeatability:
    return Repeatability(
        entry.observed_class, entry.dtype or "", entry.version, entry.repeats, entry.detail or ""
    )
