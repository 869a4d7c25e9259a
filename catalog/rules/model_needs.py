"""Whether a backend's cases show that it meets one need of a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from catalog.rules.versions import speaks_for_opset
from runners.documents import FAILURES
from runners.model_check.documents import ModelVerdict, Need

_WHAT_HAPPENS = {
    "fail": "wrong results",
    "error": "an error",
    "crash": "a crash",
    "timeout": "no answer",
    "unsupported": "refused",
    "fallback": "handed to another device",
}
_REFUSALS = {
    "op": "it lacks the op",
    "type": "it refuses the type",
    "version": "it refuses this version of the op",
    "stamp": "it refuses the op under this opset",
    "form": "it refuses an attribute, a rank, or an input that is no constant",
}


class Tried(NamedTuple):
    """A case of the need's op."""

    version: int | None
    opset: int | None
    dtype: str
    types: Mapping[str, str]
    constants: str
    features: str
    computed_as: str
    lowered: bool
    needs: Sequence[str]
    outcome: str
    reason: str

    @property
    def held(self) -> set[str]:
        return set(filter(None, self.constants.split(", ")))

    @property
    def used(self) -> set[str]:
        return set(filter(None, self.features.split(", ")))


class Finding(NamedTuple):
    verdict: ModelVerdict
    reason: str = ""
    emulated: tuple[str, ...] = ()


def measured(need: Need, versions: Sequence[int], cases: Sequence[Tried]) -> Finding | None:
    """None where no case speaks of the need."""
    of_version = [each for each in _of_version(need, versions, cases) if not each.lowered]
    if nearest := _nearest(need, _of_types(need, of_version)):
        return _judged(need, nearest)
    if of_version and all(each.reason in ("op", "version") for each in of_version):
        return _judged(need, of_version)  # such a refusal holds for any type
    return None


def with_explored_faults(
    found: Finding, need: Need, versions: Sequence[int], shrunk: Sequence[Tried]
) -> Finding:
    """Risky, if the need has all that is left of one of the shrunk cases, none of which passes."""
    for case in _of_types(need, _of_version(need, versions, shrunk)):
        if case.used <= set(need.features) and case.held <= set(need.constants):
            conditions = f"with {case.features}" if case.features else "with some sizes or values"
            reason = f"Its usual cases pass. Explored {conditions}: {_WHAT_HAPPENS[case.outcome]}."
            return Finding("risky", reason, found.emulated)
    return found


def lowering(need: Need, versions: Sequence[int], cases: Sequence[Tried]) -> list[str] | None:
    """The ops that its decomposition runs, if every such case passes."""
    lowered = _of_types(need, [each for each in _of_version(need, versions, cases) if each.lowered])
    if not lowered or any(each.outcome != "pass" for each in lowered):
        return None
    return sorted({op for each in lowered for op in each.needs})


def _of_version(need: Need, versions: Sequence[int], cases: Sequence[Tried]) -> list[Tried]:
    def speaks(each: Tried) -> bool:
        if each.outcome == "skipped" or each.reason == "opset":
            return False
        if each.version is None and each.opset is None:
            return len(versions) < 2
        refused = each.reason == "stamp"
        return speaks_for_opset(
            need.opset, versions, version=each.version, stamp=each.opset, stamp_refused=refused
        )

    return list(filter(speaks, cases))


def _of_types(need: Need, cases: Sequence[Tried]) -> list[Tried]:
    """A case that names the other types outranks one that leaves them unsaid."""
    if need.dtype is None or None in need.types.values():
        return []
    fitting = [
        each
        for each in cases
        if each.dtype == need.dtype
        and all(each.types.get(variable, dtype) == dtype for variable, dtype in need.types.items())
    ]
    return [each for each in fitting if each.types and len(need.types) > 1] or fitting


def _nearest(need: Need, cases: Sequence[Tried]) -> list[Tried]:
    if refused := [each for each in cases if each.reason == "stamp"]:
        return refused
    return _by_opset(need, _by_features(need, _by_constants(need, cases)))


def _by_constants(need: Need, cases: Sequence[Tried]) -> list[Tried]:
    """A pass with an input held constant proves nothing of a model that computes that input."""
    constants = set(need.constants)
    no_easier = [each for each in cases if each.held <= constants]
    if not no_easier:
        return [] if any(each.outcome == "pass" for each in cases) else list(cases)
    if alike := [each for each in no_easier if each.held]:
        return alike
    if constants and all(each.reason == "form" for each in no_easier):
        return []  # what it refused may be just that the input was fed
    return no_easier


def _by_features(need: Need, cases: Sequence[Tried]) -> list[Tried]:
    """A fault is put down to a feature that the model lacks only if the rest of its case passes elsewhere."""
    wanted, passing = set(need.features), [each.used for each in cases if each.outcome == "pass"]

    def is_beside_the_point(case: Tried) -> bool:
        extra, shared = case.used - wanted, case.used & wanted
        return case.outcome != "pass" and any(shared <= used and not extra <= used for used in passing)

    return [each for each in cases if not is_beside_the_point(each)]


def _by_opset(need: Need, cases: Sequence[Tried]) -> list[Tried]:
    """Where a farther opset passes only in part, the fault is in a form, which the nearest may not try."""
    by_distance: dict[float, list[Tried]] = {}
    for each in cases:
        distance = float("inf") if each.opset is None else abs(each.opset - need.opset)
        by_distance.setdefault(distance, []).append(each)
    nearest, *farther = [by_distance[each] for each in sorted(by_distance)] or [[]]
    mixed = [tier for tier in farther if len({each.outcome == "pass" for each in tier}) > 1]
    return [*nearest, *(each for tier in mixed for each in tier)]


def _judged(need: Need, cases: Sequence[Tried]) -> Finding:
    counts = Counter(each.outcome for each in cases)
    total, passed = counts.total(), counts.pop("pass", 0)
    if need.on_host:
        passed += counts.pop("fallback", 0)
    emulated = tuple(sorted({f"{need.dtype} as {each.computed_as}" for each in cases if each.computed_as}))
    if passed == total:
        return Finding("runs", emulated=emulated)
    causes = ", ".join(f"{_WHAT_HAPPENS[outcome]} in {number}" for outcome, number in counts.most_common())
    details = [
        *sorted({_REFUSALS[each.reason] for each in cases if each.reason in _REFUSALS}),
        *(f"it computes {each}" for each in emulated),
    ]
    reason = f"{passed} of {total} nearest cases pass: {'; '.join([causes, *details])}."
    if passed or any(each.outcome == "fail" and each.computed_as for each in cases):
        return Finding("risky", reason, emulated)  # in a narrower type it does run, less exactly
    if counts["fallback"] and not any(counts[each] for each in FAILURES):
        return Finding("fallback", reason)
    return Finding("blocked", reason)
