"""Keeps a token that is limited to some backends from changing the others' scores by adding ops."""

from collections.abc import Collection, Sequence

from catalog.common.wildcards import matches
from catalog.formats.checking import some
from catalog.ingest.new_ops import OpName, ensure_ops
from catalog.models import Backend, Op, SuiteState


def admit_ops(names: Collection[OpName], limited_to: Sequence[str]) -> list[str]:
    """Settles whether the ops that a sender names will count, and returns warnings.

    `limited_to` are the patterns of its token's backends, if it has a limit. Call it before they are listed.
    """
    if not limited_to:
        held = Op.objects.filter(held_back=True).values_list("pk", "domain__name", "name")
        named = [key for key, domain, name in held if (domain, name) in names]
        Op.objects.filter(pk__in=named).update(held_back=False)
        return []
    domains = {domain for domain, _ in names}
    uploaded = Op.objects.filter(domain__name__in=domains, domain__curated=False, added_by_upload=True)
    named = [op.pk for op in ensure_ops(names).values()]
    newcomers = set(named) & set(uploaded.exclude(pk__in=uploaded.current()).values_list("pk", flat=True))
    if not newcomers:
        return []
    shared = domains_of_others(limited_to)
    ops = Op.objects.filter(pk__in=newcomers)
    ops.exclude(domain__name__in=shared).update(held_back=False)
    held_back = ops.filter(domain__name__in=shared)
    if not held_back.update(held_back=True):
        return []
    warning = (
        f"This token is only for {', '.join(limited_to)}, and other backends share the domain, so these ops "
        f"count in no score until an editor adopts them: {some(sorted(op.name for op in held_back))}."
    )
    return [warning]


def domains_of_others(limited_to: Sequence[str]) -> set[str]:
    """Returns the domains in which a backend outside the limit has results or claims."""
    others = [
        backend
        for backend in Backend.objects.all()
        if not any(matches(own, backend.slug) for own in limited_to)
    ]
    measured = SuiteState.objects.filter(backend__in=others).values_list("domains", flat=True)
    declared = Backend.objects.filter(pk__in=[other.pk for other in others]).values_list(
        "declared_domains__name"
    )
    return {name for names in (*measured, *declared) for name in names if name}
