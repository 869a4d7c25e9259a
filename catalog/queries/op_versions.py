"""The versions that ops have, by which their cases are read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import QuerySet

from catalog.models import Op, OpVersion, Tally
from catalog.rules.declared import CatalogVersion

Versions = Mapping[int, Sequence[CatalogVersion]]  # by op id, oldest first


def catalogued_versions(ops: QuerySet[Op]) -> dict[int, list[CatalogVersion]]:
    """Returns the versions that the catalog has, by op id."""
    versions: dict[int, list[CatalogVersion]] = defaultdict(list)
    stored = OpVersion.objects.filter(op__in=ops).values_list("op_id", "since", "dtypes", "deprecated")
    for op_id, since, dtypes, deprecated in stored:
        versions[op_id].append(CatalogVersion(since, tuple(dtypes), deprecated))
    return versions


def versions_of(ops: QuerySet[Op]) -> Versions:
    """Returns the ops' versions. An op that the catalog has none of has those that its cases name."""
    versions = catalogued_versions(ops)
    named = Tally.objects.filter(op__in=ops.filter(versions=None), version__isnull=False)
    for op_id, since in named.values_list("op_id", "version").distinct().order_by("version"):
        versions[op_id].append(CatalogVersion(since or 0))
    return versions
