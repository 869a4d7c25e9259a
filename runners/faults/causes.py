"""Gives each failing or refused case its probable cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from runners.documents import (
    FAILURES,
    LARGE_PREFIX,
    ONLY_AS_ACCURATE,
    WIDE,
    Result,
    is_reference,
    narrowing_of,
    passes_in_part,
)
from runners.faults.conditions import Conditions, by_conditions, shared_name
from runners.faults.fault import Tried
from runners.faults.kernels import missing_kernels
from runners.faults.messages import wants_a_constant
from runners.faults.splitting import split_with_forms
from runners.faults.symptoms import Symptom, cause_line, symptom_of
from runners.faults.traits import SINGLE_VALUED, Trait

_FEWEST_OPS = 3  # for a trait to be one cause across ops
_REFUSED = Symptom("unsupported")

OpName = tuple[str, str]  # a domain, and an op in it
Rule = Literal[
    "narrowed",
    "message",
    "op",
    "trait",
    "conditions",
    "no-opset",
    "no-op",
    "no-type",
    "no-version",
    "no-kernel",
]


class Cause(NamedTuple):
    """All that makes a fault's identity. It holds no count, and no name of a case."""

    rule: Rule
    symptom: Symptom
    op: OpName = ("", "")
    detail: str = ""  # a type, a trait, or conditions with ", " between them


class _Part(NamedTuple):
    """Some failures of one op."""

    op: OpName
    symptom: Symptom
    trait: Trait | None
    cases: list[Tried]


class Evidence:
    """A backend's cases, sorted by how they ended. A reference runs; other skipped cases are left out."""

    def __init__(self, cases: Iterable[Tried]) -> None:
        self.running: dict[OpName, list[Result]] = defaultdict(list)
        self.failing: list[Tried] = []
        self.refused: list[Tried] = []
        for tried in cases:
            result = tried.result
            if is_reference(result.outcome, result.message or ""):
                self.running[op_of(tried)].append(result)
            if result.lowered or result.outcome == "skipped":
                continue
            if result.outcome == "pass" or _narrowing(result) == "accuracy":
                self.running[op_of(tried)].append(result)
            if result.outcome in FAILURES:
                self.failing.append(tried)
            elif result.outcome != "pass":
                self.refused.append(tried)
        # So that the order of a report decides nothing.
        self.failing.sort(key=lambda tried: tried.place)
        self.refused.sort(key=lambda tried: tried.place)

    @cached_property
    def running_pairs(self) -> set[tuple[OpName, str | None]]:
        return {(op, result.dtype) for op, results in self.running.items() for result in results}

    def running_beside(self, cases: Iterable[Tried]) -> list[Result]:
        """Returns the cases of the same ops that pass, or are only less accurate."""
        return [result for op in set(map(op_of, cases)) for result in self.running.get(op, ())]


def op_of(tried: Tried) -> OpName:
    return tried.domain, tried.result.op or ""


def causes_of_failures(evidence: Evidence) -> dict[Cause, list[Tried]]:
    """Groups the failing cases by cause: a narrowed type first, and else a message or a trait."""
    found: dict[Cause, list[Tried]] = defaultdict(list)
    unexplained = []
    fail_plainly = {tried.place for tried in evidence.failing if not _narrowing(tried.result)}
    for tried in evidence.failing:
        if _is_narrowed(tried, evidence, fail_plainly):
            found[Cause("narrowed", Symptom("values"), detail=_narrowed_type(tried.result))].append(tried)
        else:
            unexplained.append(tried)
    return {**found, **_by_message_or_trait(unexplained, evidence)}


def causes_of_refusals(evidence: Evidence) -> dict[Cause, list[Tried]]:
    """Groups the refused cases by the widest thing that is missing.

    That is a kernel, an opset, an op, a type, a version, or else a form.
    """
    found: dict[Cause, list[Tried]] = defaultdict(list)
    of_forms = []
    # With a constant, the op, the type or the version may well run.
    want_constants = {tried.place for tried in evidence.refused if wants_a_constant(cause_line(tried.result))}
    present_ops = {op_of(tried) for tried in evidence.refused if tried.place in want_constants}
    present_ops |= {*evidence.running, *map(op_of, evidence.failing)}
    versions = {(op, result.version) for op, results in evidence.running.items() for result in results}
    for tried in evidence.refused:
        result = tried.result
        op = op_of(tried)
        runs = op in evidence.running
        symptom = Symptom("fallback") if result.outcome == "fallback" else _REFUSED
        if kernels := missing_kernels(result):
            found[Cause("no-kernel", symptom, detail=kernels[0])].append(tried)
        elif result.reason == "opset":
            found[Cause("no-opset", symptom, (tried.domain, ""))].append(tried)
        elif tried.place in want_constants or passes_in_part(result.outcome, result.message or ""):
            of_forms.append(tried)
        elif result.op and op not in present_ops:
            found[Cause("no-op", symptom_of(result))].append(tried)
        elif result.op and runs and result.dtype and (op, result.dtype) not in evidence.running_pairs:
            found[Cause("no-type", symptom, detail=result.dtype)].append(tried)
        elif result.op and runs and result.version is not None and (op, result.version) not in versions:
            found[Cause("no-version", symptom)].append(tried)
        else:
            of_forms.append(tried)
    return {**found, **_by_message_or_trait(of_forms, evidence)}


def _by_message_or_trait(cases: Sequence[Tried], evidence: Evidence) -> dict[Cause, list[Tried]]:
    """Groups cases by their message, or else by what shrinking left in them, or else by a trait."""
    found: dict[Cause, list[Tried]] = defaultdict(list)
    by_op: dict[tuple[OpName, Symptom], list[Tried]] = defaultdict(list)
    for tried in cases:
        symptom = symptom_of(tried.result)
        if symptom.template:
            found[Cause("message", symptom)].append(tried)
        else:
            by_op[op_of(tried), symptom].append(tried)
    parts = []
    shrunk: dict[tuple[Symptom, Conditions], dict[OpName, list[Tried]]] = defaultdict(dict)
    for (op, symptom), own in by_op.items():
        groups, left_over = by_conditions(own)
        for conditions, group in groups.items():
            shrunk[symptom, conditions][op] = group
        if left_over:
            divided = split_with_forms(left_over, evidence.running.get(op, []))
            parts += [_Part(op, symptom, trait, part) for trait, part in divided]
    for cause, part in _with_causes(parts, evidence):
        found[cause] += part.cases
    for (symptom, conditions), of_ops in shrunk.items():
        for op, group in of_ops.items():
            found[_cause_of_shrunk(op, symptom, conditions, of_ops)] += group
    return found


def _cause_of_shrunk(op: OpName, symptom: Symptom, conditions: Conditions, alike: Iterable[OpName]) -> Cause:
    """Returns the cause of an op's failures under these conditions.

    `alike` are the ops that fail in the same way, under the same conditions.
    """
    if not conditions:
        return Cause("op", symptom, op)
    domain, name = op
    names_alike = [other for other_domain, other in alike if other_domain == domain]
    group_name = shared_name(name, conditions, names_alike) if name else ""
    return Cause("conditions", symptom, (domain, group_name), ", ".join(sorted(conditions)))


def _with_causes(parts: Sequence[_Part], evidence: Evidence) -> Iterator[tuple[Cause, _Part]]:
    """Gives each part its cause.

    A trait that fails in most of the ops that have it is one cause. Any other is a cause in each op.
    """
    alike: dict[tuple[Symptom, Trait | None], list[_Part]] = defaultdict(list)
    for part in parts:
        alike[part.symptom, part.trait].append(part)
    of_one_op = []
    for (symptom, trait), own in alike.items():
        if trait and _spans_ops(trait, {part.op for part in own}, evidence):
            yield from ((Cause("trait", symptom, detail=_name_of(trait)), part) for part in own)
        else:
            of_one_op += own
    general = {(part.op, part.symptom, _aspect_of(part)) for part in of_one_op if _is_general(part)}
    rivals = Counter((op, symptom) for op, symptom, _ in general)
    for part in of_one_op:
        if part.trait and not _is_general(part):
            detail = _name_of(part.trait)
        else:
            detail = _aspect_of(part) if rivals[part.op, part.symptom] > 1 else ""
        yield Cause("op", part.symptom, part.op, detail), part


def _is_general(part: _Part) -> bool:
    """True for a fault of a whole op, or of some of its types or versions.

    Its identity stays the same while that set shrinks.
    """
    return part.trait is None or part.trait.aspect in SINGLE_VALUED


def _aspect_of(part: _Part) -> str:
    return part.trait.aspect if part.trait else "none"


def _spans_ops(trait: Trait, failing_ops: set[OpName], evidence: Evidence) -> bool:
    """True if the trait fails in several ops, and passes in no more ops than that."""
    if len(failing_ops) < _FEWEST_OPS or trait.aspect == "version":  # each op numbers its own versions
        return False
    others = (results for op, results in evidence.running.items() if op not in failing_ops)
    return sum(any(map(trait.is_in, results)) for results in others) <= len(failing_ops)


def _name_of(trait: Trait) -> str:
    return f"{trait.aspect} {' '.join(sorted(trait.values))}"


def _narrowing(result: Result) -> str:
    return narrowing_of(result.outcome, result.message or "", result.features)


def _is_narrowed(tried: Tried, evidence: Evidence, fail_plainly: set[tuple[str, str]]) -> bool:
    """True if a narrower type explains the failure.

    Large values are to blame only where the pair runs, and the same case with small ones does not fail.
    """
    result = tried.result
    narrowing = _narrowing(result)
    if narrowing != "wide":
        return bool(narrowing)
    with_small_values = tried.suite, result.case.removesuffix(f".{WIDE}").replace(f".{LARGE_PREFIX}", ".")
    return (op_of(tried), result.dtype) in evidence.running_pairs and with_small_values not in fail_plainly


def _narrowed_type(result: Result) -> str:
    """Returns which of the case's types was narrowed.

    Where an op turns integers into floats, a loss of accuracy is in the float type; and the reverse.
    """
    if WIDE in result.features and result.dtype in ("float32", "float16", "bfloat16"):
        integers = [dtype for dtype in result.types.values() if "int" in dtype]
        return max(integers, default=result.dtype)
    if ONLY_AS_ACCURATE in (result.message or "") and "float" not in (result.dtype or ""):
        floats = [dtype for dtype in result.types.values() if "float" in dtype]
        return max(floats, default=result.dtype or "")
    if result.types and f".{LARGE_PREFIX}" in result.case:  # each of its types holds the large values
        # Backends narrow 64-bit types, and of those the integers first.
        return max(result.types.values(), key=lambda dtype: (dtype.endswith("64"), "int" in dtype))
    return result.dtype or ""
