"""Where the layers of a cell disagree. Each kind of finding is a function, listed in RULES."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from catalog.rules.cases import Cases
from catalog.rules.declared import CatalogVersion, DeclaredState, OpClaims
from catalog.rules.determinism import CLASSES, Repeatability, weakest
from catalog.rules.versions import tried_version
from runners.common.dtypes import canonical_dtype
from runners.contracts.contract import READ_ONLY, Contract
from runners.contracts.costs import Cost, is_two_classes_away
from runners.documents import FAILURES, DeclaredOp


@dataclass(frozen=True)
class FindingSubject:
    """One op on one backend, or what is known of the backend apart from any op."""

    claims: OpClaims
    cases: Sequence[Cases] = ()  # none is lowered or skipped
    references: Collection[str] = ()  # the types in which cases run, and are the reference
    declared_for: str = ""  # the backend's version, as its declaration gives it
    unmet: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by dtype: what the target lacks
    floors_missed: Sequence[tuple[str, str]] = ()  # each floor, with the reason
    contract: Contract = field(default_factory=Contract)
    repeatability: Sequence[Repeatability] = ()
    relaxations: Sequence[tuple[str, str]] = ()  # each flag that was observed, with its witness
    allowed_flags: Collection[str] | None = None  # None: no declaration says
    broken_laws: Sequence[str] = ()
    costs: Sequence[Cost] = ()


class Disagreement(NamedTuple):
    """What one rule has found, and for which version and type."""

    detail: str
    version: int | None = None
    dtype: str = ""


# Pages show the docstring of each rule, as the meaning of its kind.


def overclaim(subject: FindingSubject) -> Iterator[Disagreement]:
    """Declared for this version and type; cases were tried, and none passes."""
    groups = _by_version_and_type(subject)
    passing = {
        (version, dtype)
        for (version, dtype), group in groups.items()
        if dtype in subject.references
        or any(cases.outcome == "pass" or cases.passes_in_part for cases in group)
    }
    for (version, dtype), group in groups.items():
        if (version, dtype) in passing or subject.unmet.get(dtype):
            continue
        if any(_may_be_alike((version, dtype), other) for other in passing):
            continue
        if telling := [cases for cases in group if _contradict_a_claim(subject.claims, cases)]:
            detail = f"Declared{_scope(version, dtype)}, and no case passes ({_outcomes(telling)})."
            yield Disagreement(detail + _other_version(subject, telling), version, dtype)


def undeclared(subject: FindingSubject) -> Iterator[Disagreement]:
    """Declared as unsupported, and it passes other than by emulation."""
    claims = subject.claims
    for (version, dtype), group in _by_version_and_type(subject).items():
        native = [cases for cases in group if cases.outcome == "pass" and not cases.computed_as]
        if not native:
            continue
        known = claims.entries and claims.forms and version is not None
        declared = claims.of_version(version, dtype) if known else claims.state(dtype, version)
        if unmet := subject.unmet.get(dtype):
            cause = f"Unavailable on the declared target, because it needs {'; '.join(unmet)}"
        elif declared.state == "none":
            cause = f"Not declared{_scope(version, dtype)}"
        else:
            continue
        yield Disagreement(
            f"{cause}, yet {_passes(native)}.{_other_version(subject, native)}", version, dtype
        )


def floor(subject: FindingSubject) -> Iterator[Disagreement]:
    """An op that it must have (its floor) is not among those that it runs directly (its atomic opset)."""
    passed = [cases for cases in subject.cases if cases.outcome == "pass"]
    for name, reason in subject.floors_missed:
        works = f" It works all the same: {_passes(passed)}." if passed else ""
        yield Disagreement(f"The floor {name} requires it, and {reason}.{works}")


def determinism(subject: FindingSubject) -> Iterator[Disagreement]:
    """Measured weaker than the declaration, or else the contract, promises."""
    for dtype in dict.fromkeys(seen.dtype for seen in subject.repeatability):
        broken = {}
        for seen in subject.repeatability:
            if seen.dtype != dtype:
                continue
            declared = [entry.determinism for entry in subject.claims.entries if _promises(entry, seen)]
            # Of two promises that both apply, the weaker is taken as an exception to the stronger.
            promise = max(filter(None, declared), key=CLASSES.index, default=subject.contract.determinism)
            if promise and CLASSES.index(seen.observed_class) > CLASSES.index(promise):
                broken[seen] = f"{'declaration' if declared else 'contract'} promises {promise}"
        if worst := weakest(broken):
            detail = f"The {broken[worst]}, and{_scope(None, dtype)} it is {worst.sentence}"
            yield Disagreement(detail, worst.version, dtype)


def side_effect(subject: FindingSubject) -> Iterator[Disagreement]:
    """A Pure or ReadsMemory op changed an input, or a tensor law broke."""
    for law in subject.broken_laws:
        yield Disagreement(f"Its tensors break the law {law}.")
    promise = subject.contract.side_effect
    if promise in READ_ONLY and any(cases.inputs_changed for cases in subject.cases):
        for (version, dtype), group in _by_version_and_type(subject).items():
            if number := sum(cases.number for cases in group if cases.inputs_changed):
                detail = f"It is {promise} by contract, and changed an input in {number} case(s)"
                yield Disagreement(f"{detail}{_scope(version, dtype)}.", version, dtype)


def fast_math(subject: FindingSubject) -> Iterator[Disagreement]:
    """A relaxation was observed that the declaration does not allow."""
    for flag, witness in dict(subject.relaxations).items():
        if subject.allowed_flags is not None and flag not in subject.allowed_flags:
            yield Disagreement(
                f"{flag} was observed, and the declaration does not allow it. {witness}".strip()
            )


def cost(subject: FindingSubject) -> Iterator[Disagreement]:
    """Measured two classes away from the contract's hint."""
    hint = subject.contract.cost_hint
    for measured in subject.costs:
        if is_two_classes_away(measured.name, hint):
            dtype = measured.timed.dtype
            detail = f"The contract's hint is {hint}, and{_scope(None, dtype)} it is {measured.sentence}"
            yield Disagreement(detail, dtype=dtype)


RULES: Mapping[str, Callable[[FindingSubject], Iterable[Disagreement]]] = {
    "overclaim": overclaim,
    "undeclared": undeclared,
    "floor": floor,
    "determinism": determinism,
    "side-effect": side_effect,
    "fast-math": fast_math,
    "cost": cost,
}
KINDS = tuple(RULES)
# These read only claims and cases, and judge each version and type that the cases state by itself.
CLAIM_KINDS = ("overclaim", "undeclared")

_Key = tuple[int | None, str]


def _by_version_and_type(subject: FindingSubject) -> dict[_Key, list[Cases]]:
    numbers = tuple(form.since for form in subject.claims.forms)
    groups: dict[_Key, list[Cases]] = defaultdict(list)
    for cases in subject.cases:
        groups[tried_version(cases.version, cases.opset, numbers), cases.dtype].append(cases)
    return groups


def _may_be_alike(first: _Key, second: _Key) -> bool:
    """True if the two may have one version and one type. A case that does not state one may have had any."""
    versions = {version for version, _ in (first, second)} - {None}
    dtypes = {canonical_dtype(dtype) for _, dtype in (first, second)} - {""}
    return len(versions) <= 1 and len(dtypes) <= 1


def _contradict_a_claim(claims: OpClaims, cases: Cases) -> bool:
    """True if the declaration claims just what these cases, which do not pass, have tried."""
    if cases.reason == "opset" and claims.last_opset is None:
        return False  # the backend never looked at the op, and claimed no such opset
    fitting = replace(claims, entries=[entry for entry in claims.entries if _fits(entry, cases.types or {})])
    if fitting.may_deny(cases.dtype, cases.version, cases.opset):
        return False
    # Cases that leave their version or type unstated contradict only what is claimed for every one.
    stated = [number for number in (cases.opset, cases.version) if number is not None]
    within = (form.since for form in claims.forms if form.since <= (claims.last_opset or form.since))
    opsets = stated[:1] or list(within) or [0]
    if cases.dtype and not any(_allows(claims.form_at(opset), cases.dtype) for opset in opsets):
        return False  # no such form of the op exists, so nobody has claimed it
    if not cases.dtype and any(entry.dtypes for entry in fitting.entries):
        typed = any(form.dtypes for form in claims.forms)
        return typed and all(fitting.state(None, opset).state == "full" for opset in opsets)
    # "partial" has said that some forms are refused, though not that they come out wrong.
    enough: set[DeclaredState] = {"full", "partial"} if cases.outcome in FAILURES else {"full"}
    return all(fitting.state(cases.dtype, opset).state in enough for opset in opsets)


def _allows(form: CatalogVersion, dtype: str) -> bool:
    return not form.dtypes or canonical_dtype(dtype) in map(canonical_dtype, form.dtypes)


def _fits(entry: DeclaredOp, types: Mapping[str, str]) -> bool:
    """True if the case's other types, such as Cast's target, are among those that the entry lists."""
    return all(
        canonical_dtype(types[name]) in listed for name, listed in entry.types.items() if name in types
    )


def _promises(entry: DeclaredOp, seen: Repeatability) -> bool:
    """True if the entry promises a determinism class for the observation's version and type."""
    first, last = entry.versions or (None, None)
    in_range = seen.version is None or (first or 0) <= seen.version <= (last or seen.version)
    return (
        bool(entry.determinism)
        and in_range
        and (not entry.dtypes or canonical_dtype(seen.dtype) in entry.dtypes)
    )


def _scope(version: int | None, dtype: str) -> str:
    return (f" for {dtype}" if dtype else "") + ("" if version is None else f" at version {version}")


def _outcomes(group: Iterable[Cases]) -> str:
    counts: Counter[str] = Counter()
    for cases in group:
        counts[cases.outcome] += cases.number
    return ", ".join(f"{number} {outcome}" for outcome, number in sorted(counts.items()))


def _passes(group: Iterable[Cases]) -> str:
    number = sum(cases.number for cases in group)
    return "1 case passes" if number == 1 else f"{number} cases pass"


def _other_version(subject: FindingSubject, group: Iterable[Cases]) -> str:
    """Returns a sentence if the cases ran on another version of the backend than the declared one."""
    others = sorted({cases.measured_on for cases in group} - {"", subject.declared_for})
    if not (others and subject.declared_for):
        return ""
    return (
        f" The declaration is for version {subject.declared_for}, and the cases ran on {', '.join(others)}."
    )
