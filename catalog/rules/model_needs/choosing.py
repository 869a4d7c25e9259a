"""Which of an op's cases speak of a need, by their versions and types."""

from collections.abc import Sequence
from typing import NamedTuple

from catalog.rules.model_needs.cases import StoredCase
from catalog.rules.versions import speaks_for_opset
from runners.model_check.documents import Need


class Chosen(NamedTuple):
    """The cases that bear on one need."""

    own: list[StoredCase]  # of the need's version and types
    elsewhere: list[StoredCase]  # of its types, at other versions
    skipped: list[StoredCase]


def cases_for(need: Need, versions: Sequence[int], cases: Sequence[StoredCase]) -> Chosen:
    """Sorts an op's cases by how they bear on the need. `versions` are all that the op has."""
    tried = [case for case in cases if not case.lowered and case.reason != "opset"]
    own: list[StoredCase] = []
    elsewhere: list[StoredCase] = []
    skipped: list[StoredCase] = []
    for case in _of_types(need, tried):
        is_own = _is_of_version(need, versions, case)
        if case.outcome != "skipped" or case.runs_only_in_its_model:
            group = own if is_own else elsewhere
            group.append(case)
        elif is_own:
            skipped.append(case)
    return Chosen(
        _naming_every_type(need, own) or _refusals_of_the_op(need, versions, tried), elsewhere, skipped
    )


def lowered_cases(need: Need, versions: Sequence[int], cases: Sequence[StoredCase]) -> list[StoredCase]:
    """Returns the cases that run the op's decomposition, in the need's version and types."""
    lowered = [
        case for case in cases if case.lowered and case.outcome != "skipped" and case.reason != "opset"
    ]
    of_version = [case for case in lowered if _is_of_version(need, versions, case)]
    return _naming_every_type(need, _of_types(need, of_version))


def _is_of_version(need: Need, versions: Sequence[int], case: StoredCase) -> bool:
    if case.version is None and case.opset is None:
        return len(versions) < 2
    return speaks_for_opset(
        need.opset,
        versions,
        version=case.version,
        declared_opset=case.opset,
        opset_refused=case.reason == "stamp",
    )


def _of_types(need: Need, cases: Sequence[StoredCase]) -> list[StoredCase]:
    if need.dtype is None or None in need.types.values():
        return []
    return [
        case
        for case in cases
        if case.dtype == need.dtype
        and all(case.types.get(variable, dtype) == dtype for variable, dtype in need.types.items())
    ]


def _naming_every_type(need: Need, cases: list[StoredCase]) -> list[StoredCase]:
    """Returns the cases that name the other types too, or all if none does."""
    return [case for case in cases if case.types and len(need.types) > 1] or cases


def _refusals_of_the_op(need: Need, versions: Sequence[int], cases: Sequence[StoredCase]) -> list[StoredCase]:
    """Returns the refusals that hold for every type.

    A runtime also says that it lacks an op when it lacks sequences, or something in a subgraph. So only a
    case of plain tensors counts, and "no such op" is not believed of an op that runs at another version.
    """
    of_version = [
        case for case in cases if case.outcome != "skipped" and _is_of_version(need, versions, case)
    ]
    reasons = ("version",) if any(case.ran for case in cases) else ("op", "version")
    if any(case.reason not in reasons for case in of_version):
        return []
    return [
        case for case in of_version if not any("(" in name for name in (case.dtype, *case.types.values()))
    ]
