"""Keeps a token that is limited to some backends from changing the others' scores by adding types.

An op that lists no types is scored in those that results name. In a shared domain, a new one from such a
token is recorded as a `HeldBackType`.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from catalog.formats.checking import some
from catalog.ingest.shared_domains import domains_of_others
from catalog.models import Backend, HeldBackType, OpVersion, Tally


class OpType(NamedTuple):
    op_id: int
    op_name: str
    dtype: str


class TypeGuard:
    """Holds back the types that one upload adds.

    Make it before a backend's new results are derived, and call `settle` after.
    """

    def __init__(self, backend: Backend, domains: Collection[str], limited_to: Sequence[str]) -> None:
        self._backend = backend
        self._limited_to = limited_to
        self._shared = domains_of_others(limited_to).intersection(domains) if limited_to else set()
        self._free = set(domains) - self._shared
        # Its own skipped cases are in it, so that a type is not new after a night without a GPU.
        self._not_new = self._own_types() | self._counted_types()

    def settle(self) -> list[str]:
        """Holds back the new types in the shared domains, frees all in the others, and returns warnings."""
        HeldBackType.objects.filter(backend=self._backend, op__domain__name__in=self._free).delete()
        new = self._own_types() - self._not_new
        HeldBackType.objects.bulk_create(
            (HeldBackType(backend=self._backend, op_id=pair.op_id, dtype=pair.dtype) for pair in new),
            ignore_conflicts=True,
        )
        waiting = self._own_types(tried_only=True) - self._counted_types()
        if not waiting:
            return []
        names = sorted(f"{pair.op_name} in {pair.dtype or 'no type'}" for pair in waiting)
        warning = (
            f"This token is only for {', '.join(self._limited_to)}, and other backends share the domain, so "
            f"these types count in no score until an editor adopts their ops: {some(names)}."
        )
        return [warning]

    def _own_types(self, *, tried_only: bool = False) -> set[OpType]:
        own = Tally.objects.filter(state__backend=self._backend)
        return self._named_by(own.exclude(outcome="skipped") if tried_only else own)

    def _counted_types(self) -> set[OpType]:
        held_back = HeldBackType.objects.filter(
            backend=OuterRef("state__backend"), op=OuterRef("op"), dtype=OuterRef("dtype")
        )
        return self._named_by(Tally.objects.exclude(outcome="skipped").exclude(Exists(held_back)))

    def _named_by(self, tallies: QuerySet[Tally]) -> set[OpType]:
        """Returns the types that the tallies name in the shared domains, for ops that list none.

        A backend without a typed case names none.
        """
        named: set[OpType] = set()
        for domain in self._shared:
            in_domain = tallies.filter(op__domain__name=domain, lowered=False)
            typed_backends = in_domain.exclude(dtype="").values("state__backend")
            ops_with_types = OpVersion.objects.filter(op__domain__name=domain).exclude(dtypes=[]).values("op")
            rows = in_domain.filter(state__backend__in=typed_backends).exclude(op__in=ops_with_types)
            named.update(OpType(*row) for row in rows.values_list("op", "op__name", "dtype").distinct())
        return named
