"""Keeps two editors of one domain from undoing each other's work."""

from collections.abc import Collection

from catalog.models import Domain
from runners.common.json_bytes import BadDocument


class Stale(BadDocument):
    """Someone else has changed it since the sender read it."""


def lock_domains(keys: Collection[int]) -> None:
    """Makes the editors of a domain take turns, until the transaction ends."""
    # The weaker lock, so that uploads may go on adding ops that refer to the row.
    list(Domain.objects.filter(pk__in=keys).order_by("pk").select_for_update(no_key=True))
