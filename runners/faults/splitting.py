"""Divides the failures of one op among the traits that best tell them from its passing cases."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runners.documents import SAMPLES_LINE, Result
from runners.faults.fault import Tried
from runners.faults.traits import ASPECTS, MOST_PASSES_A_FAILURE, SINGLE_VALUED, Aspect, Trait

_MOST_PARTS = 8
_FEATURE_WEIGHT = 2  # an attribute that they all set stays the cause while they are fixed type by type

_Counts = Counter[tuple[Aspect, str]]


def split_with_forms(
    failing: Sequence[Tried], passing: Sequence[Result]
) -> Iterator[tuple[Trait | None, list[Tried]]]:
    """Like `split`. A case of `opinfo` in another form goes with the one as given, if that fails too."""
    forms: dict[tuple[str, str], list[Tried]] = {tried.place: [] for tried in failing}
    leading = []
    for tried in failing:
        as_given = tried.suite, tried.result.case.rpartition(".")[0]
        if as_given in forms and f"\n{SAMPLES_LINE} " in (tried.result.message or ""):
            forms[as_given].append(tried)
        else:
            leading.append(tried)
    if len(leading) < len(failing) and not any(tried.result.features for tried in leading):
        passing = [result for result in passing if not result.features]
    for trait, part in split(leading, passing):
        yield trait, [*part, *(form for tried in part for form in forms[tried.place])]


def split(failing: Sequence[Tried], passing: Sequence[Result]) -> Iterator[tuple[Trait | None, list[Tried]]]:
    """Yields each part of the failures with its trait. The last has none, if no trait explains it."""
    rest = list(failing)
    if not passing:
        yield None, rest
        return
    passes = _count(passing)
    for _ in range(_MOST_PARTS):
        trait = _best_trait([tried.result for tried in rest], passes, len(passing))
        if trait is None:
            break
        yield trait, [tried for tried in rest if trait.is_in(tried.result)]
        rest = [tried for tried in rest if not trait.is_in(tried.result)]
        if not rest:
            return
    yield None, rest


def _best_trait(failing: Sequence[Result], passes: _Counts, passing_total: int) -> Trait | None:
    """Returns the trait that best tells the failing cases from the passing ones, if any is good enough."""
    no_trait = _score(len(failing), passing_total)
    scores = {}
    for trait, failed, passed in _candidates(_count(failing), passes):
        explains_all = failed == len(failing)
        if trait.aspect == "fed" and passed:
            continue
        # Nearly every name has a word of its own, so one case proves nothing about a word.
        if not explains_all and trait.aspect == "word" and failed < 2:
            continue
        if 2 * passed > passing_total or (not explains_all and passed > MOST_PASSES_A_FAILURE * failed):
            continue
        if _score(failed, passed) > no_trait or (trait.aspect == "feature" and not passed):
            weight = _FEATURE_WEIGHT if trait.aspect == "feature" and explains_all else 1
            scores[trait] = weight * _score(failed, passed)
    # Of equals the first wins: the earlier aspect, and the earlier word of a name.
    return max(
        sorted(scores, key=lambda trait: list(ASPECTS).index(trait.aspect)),
        key=scores.__getitem__,
        default=None,
    )


def _candidates(failures: _Counts, passes: _Counts) -> Iterator[tuple[Trait, int, int]]:
    """Yields each trait, with how many failing and passing cases have it."""
    for (aspect, value), failed in failures.items():
        yield Trait(aspect, frozenset({value})), failed, passes[aspect, value]
    for aspect in SINGLE_VALUED:
        never_pass = frozenset(value for own, value in failures if own == aspect and not passes[own, value])
        if len(never_pass) > 1:
            yield Trait(aspect, never_pass), sum(failures[aspect, value] for value in never_pass), 0


def _score(failed: int, passed: int) -> float:
    """Returns how many failures a trait explains, times the share of its cases that fail."""
    return failed * failed / (failed + passed)


def _count(results: Sequence[Result]) -> _Counts:
    counts: _Counts = Counter()
    for aspect, values_of in ASPECTS.items():
        counts.update((aspect, value) for result in results for value in values_of(result))
    return counts
