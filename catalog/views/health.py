"""The routes that tell a load balancer or a monitor whether the server is well."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, JsonResponse

from catalog.models import Domain
from catalog.outages import RETRY_SECONDS, Outage, disk_has_room
from catalog.queries.fleet import Fleet


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Says whether the database answers."""
    try:
        Domain.objects.exists()
    except DatabaseError:
        return _not_ready({"detail": Outage.AWAY.value})
    return JsonResponse({"detail": "Ready."})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Says whether jobs can run too.

    The broker's state is the scheduler's word, so that this never blocks.
    """
    parts = dict.fromkeys(("database", "migrations", "scheduler", "broker"), False)
    parts["disk"] = disk_has_room()
    try:
        executor = MigrationExecutor(connection)
        parts |= {
            "database": True,
            "migrations": not executor.migration_plan(executor.loader.graph.leaf_nodes()),
        }
        last = Fleet().last_round if parts["migrations"] else None
        if last:
            parts |= {"scheduler": True, "broker": last.broker_answered}
    except DatabaseError:
        parts["database"] = False
    return JsonResponse(parts) if all(parts.values()) else _not_ready(parts)


def _not_ready(answer: dict[str, Any]) -> JsonResponse:
    return JsonResponse(answer, status=503, headers={"Retry-After": RETRY_SECONDS})
