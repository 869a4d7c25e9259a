"""Keeps a token that is limited to some backends from changing the others' scores by adding types.

An op that lists no types is scored in those that results name. Before such a token's results arrive in a
shared domain, the op's `counted_types` are fixed. Only a sender without that limit, or an editor, adds more.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.db.models import QuerySet

from catalog.ingest.new_ops import some
from catalog.ingest.shared_domains import domains_of_others
from catalog.models import Backend, Op, OpVersion, Tally

TypesByOp = Mapping[int, set[str]]  # by the op's id

_BATCH = 500


def fix_counted_types(domains: Collection[str], limited_to: Sequence[str]) -> None:
    """Call it before the sender's results are derived."""
    for domain in sorted(_shared(domains, limited_to)):
        ops = _ops_without_listed_types(domain).filter(counted_types__isnull=True)
        if op_ids := list(ops.values_list("pk", flat=True)):
            named = _named_types(_tried(domain), ops)
            _count_types({op_id: named.get(op_id, set()) for op_id in op_ids})


def admit_types(backend: Backend, domains: Collection[str], limited_to: Sequence[str]) -> list[str]:
    """Counts the backend's new types, or returns a warning that they wait. Call it once they are derived."""
    shared = _shared(domains, limited_to)
    waiting: list[str] = []
    for domain in sorted(domains):
        ops = _ops_without_listed_types(domain).filter(counted_types__isnull=False)
        by_id = ops.only("name", "counted_types").in_bulk()
        if not by_id:
            continue
        named = _named_types(_tried(domain).filter(state__backend=backend), ops)
        new = {op_id: types - set(by_id[op_id].counted_types or ()) for op_id, types in named.items()}
        if domain in shared:
            waiting += [f"{by_id[op_id]} in {dtype or 'no type'}" for op_id in new for dtype in new[op_id]]
        else:
            _count_types({op_id: types for op_id, types in new.items() if types})
    if not waiting:
        return []
    return [
        f"This token is only for {', '.join(limited_to)}, and other backends share the domain, so these "
        f"types count in no score until an editor adopts their ops: {some(sorted(waiting))}."
    ]


def _shared(domains: Collection[str], limited_to: Sequence[str]) -> set[str]:
    return domains_of_others(limited_to).intersection(domains) if limited_to else set()


def _ops_without_listed_types(domain: str) -> QuerySet[Op]:
    with_types = OpVersion.objects.filter(op__domain__name=domain).exclude(dtypes=[]).values("op")
    return Op.objects.current().filter(domain__name=domain).exclude(pk__in=with_types)


def _tried(domain: str) -> QuerySet[Tally]:
    return Tally.objects.filter(op__domain__name=domain, lowered=False).exclude(outcome="skipped")


def _named_types(tried: QuerySet[Tally], ops: QuerySet[Op]) -> TypesByOp:
    """As `Facts.named_types` has them: a backend whose cases all lack a type names none."""
    typed_backends = tried.exclude(dtype="").values("state__backend")
    rows = tried.filter(op__in=ops.values("pk"), state__backend__in=typed_backends)
    named: dict[int, set[str]] = defaultdict(set)
    for op_id, dtype in rows.values_list("op", "dtype").distinct():
        named[op_id].add(dtype)
    return named


def _count_types(types: TypesByOp) -> None:
    # Another backend's upload may be adding to the same ops. In one order, the two cannot deadlock.
    ops = list(Op.objects.filter(pk__in=types).order_by("pk").select_for_update(no_key=True))
    for op in ops:
        op.counted_types = sorted(types[op.pk].union(op.counted_types or ()))
    Op.objects.bulk_update(ops, ["counted_types"], _BATCH)
