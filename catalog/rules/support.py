"""A backend's support for a pair: an op with one type."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, get_args

from catalog.rules.cases import OPSET_REASONS, Cases
from runners.documents import FAILURES

Support = Literal["works", "limited", "narrowed", "buggy", "broken", "unsupported", "untested"]
SUPPORTS: tuple[Support, ...] = get_args(Support)
RUNNING = SUPPORTS[:4]
FAILING: tuple[Support, ...] = ("buggy", "broken")

# Pages tell the untested pairs apart that run, and that other backends are held against.
ShownSupport = Support | Literal["reference"]
SHOWN_SUPPORTS: tuple[ShownSupport, ...] = (*SUPPORTS[:-1], "reference", "untested")


# What a case says about support. `accuracy` and `wide` are the wrong results that have such a narrowing.
# A `reference` runs, and nothing has checked it.
Sign = Literal["pass", "accuracy", "wide", "failure", "refusal", "reference"]
SignsByVersion = Mapping[int | None, Collection[Sign]]  # None: the cases do not give the op's version

_RUNS: frozenset[Sign] = frozenset({"pass", "accuracy", "reference"})


def sign_of(cases: Cases, *, opset_is_chosen: bool = False) -> Sign | None:
    """Returns what the cases' outcome says about support, or None if they do not count."""
    if not cases.is_evidence:
        return None
    if cases.outcome == "pass":
        return "pass"
    if cases.outcome in FAILURES:
        return cases.narrowing or "failure"
    if cases.reason in OPSET_REASONS and not opset_is_chosen:
        return None  # it is the opset that was refused, and nobody asked about that one
    return "refusal"


def signs_of(cases: Cases, *, opset_is_chosen: bool = False) -> tuple[Sign, ...]:
    """Returns the sign of the cases' outcome, and what cases of several samples say besides."""
    if cases.is_reference:
        return ("reference",)
    sign = sign_of(cases, opset_is_chosen=opset_is_chosen)
    if sign is None:
        return ()
    return (sign, "pass") if cases.passes_in_part else (sign,)


def signs_by_version(evidence: Iterable[Cases], *, opset_is_chosen: bool = False) -> SignsByVersion:
    signs: dict[int | None, set[Sign]] = defaultdict(set)
    for cases in evidence:
        for sign in signs_of(cases, opset_is_chosen=opset_is_chosen):
            signs[cases.op_version].add(sign)
    return signs


def running_versions(signs: SignsByVersion) -> list[int]:
    """Returns the versions of the op in which some case runs, oldest first."""
    return sorted(
        version for version, seen in signs.items() if version is not None and not _RUNS.isdisjoint(seen)
    )


def support_of(signs: SignsByVersion) -> Support:
    """Returns the support that a pair's signs amount to.

    A failure counts in any version, and a refusal only in the newest version that runs.
    """
    seen = {sign for of_version in signs.values() for sign in of_version}
    if seen <= {"reference"}:
        return "untested"
    # A failure on large values is narrowed only where small ones are known to run.
    if _RUNS.isdisjoint(seen):
        return "unsupported" if seen == {"refusal"} else "broken"
    if "failure" in seen:
        return "buggy"
    if "accuracy" in seen or "wide" in seen:
        return "narrowed"
    running = running_versions(signs)
    # A case that gives no version may be of any.
    deciding = [running[-1], None] if running else list(signs)
    is_refused = any("refusal" in signs.get(version, ()) for version in deciding)
    return "limited" if is_refused else "works"


def combined(supports: Iterable[Support]) -> Support:
    """Returns the support for several pairs as one, such as all the integer types.

    Untested ones are left out.
    """
    seen = set(supports) - {"untested"}
    if not seen:
        return "untested"
    if seen.isdisjoint(RUNNING):
        return "broken" if "broken" in seen else "unsupported"
    if seen.intersection(FAILING):
        return "buggy"
    if "narrowed" in seen:
        return "narrowed"
    return "works" if seen == {"works"} else "limited"


def combined_as_shown(shown: Iterable[ShownSupport]) -> ShownSupport:
    """Like `combined`. A reference runs, so beside a refusal it makes `limited`, and alone it stays."""
    seen = set(shown)
    supports = [support for support in seen if support != "reference"]
    if "reference" not in seen:
        return combined(supports)
    return "reference" if combined(supports) == "untested" else combined([*supports, "works"])
