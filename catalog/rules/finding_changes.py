"""Which findings a change brings."""

from collections.abc import Iterator
from dataclasses import replace

from catalog.rules.determinism import CLASSES
from catalog.rules.findings import RULES, Disagreement, FindingSubject
from runners.contracts.costs import Cost, class_of, is_two_classes_away


def new_disagreements(before: FindingSubject, after: FindingSubject) -> Iterator[tuple[str, Disagreement]]:
    """Yields each new finding with its kind.

    One that holds on both sides is not new, though its cases may have changed.
    """
    # A flag or a law is a finding of its own, so only those that were not seen before are judged.
    old_flags = dict(before.relaxations)
    after = replace(
        after,
        relaxations=[(flag, witness) for flag, witness in after.relaxations if flag not in old_flags],
        broken_laws=[law for law in after.broken_laws if law not in before.broken_laws],
    )
    before = replace(before, relaxations=(), broken_laws=())
    hint = before.contract.cost_hint
    in_doubt = {cost.timed.dtype for cost in before.costs if _may_contradict(cost, hint)}
    for kind, rule in RULES.items():
        earlier = list(rule(before))
        for found in rule(after):
            if kind == "determinism":
                was_broken = any(old.dtype == found.dtype for old in earlier)
                is_new = not was_broken or _weakness(after, found.dtype) > _weakness(before, found.dtype)
            elif kind == "cost" and found.dtype in in_doubt:
                is_new = False
            else:
                is_new = not any((old.version, old.dtype) == (found.version, found.dtype) for old in earlier)
            if is_new:
                yield kind, found


def _may_contradict(cost: Cost, hint: str | None) -> bool:
    """True if a cost that is too noisy for a class may hide the same finding."""
    if cost.ratio is None:
        return cost.cpu_starved
    return cost.is_noisy and is_two_classes_away(class_of(cost.ratio), hint)


def _weakness(subject: FindingSubject, dtype: str) -> int:
    return max(CLASSES.index(seen.observed_class) for seen in subject.repeatability if seen.dtype == dtype)
