"""The app's configuration, and what it does after each migration."""

from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from catalog.converters import register_converters

EDITORS = "contract editor"
_EDITORS_MAY = (
    "view_opcontract",
    "change_opcontract",
    "view_op",
    "change_op",
    "view_opversion",
    "view_capability",
    "add_capability",
    "change_capability",
    "view_floor",
    "view_storeddeclaration",
    "view_knownissue",
    "add_knownissue",
    "change_knownissue",
    "delete_knownissue",
)


class CatalogConfig(AppConfig):
    """Registers the address converters, and the steps that follow a migration."""

    name = "catalog"

    def ready(self) -> None:
        register_converters()
        post_migrate.connect(_make_editors_group, sender=self)
        post_migrate.connect(_derive_what_an_upgrade_added, sender=self)


def _make_editors_group(app_config: AppConfig, **details: Any) -> None:
    """Makes the group of contract editors, only once, so that a team's own changes to it stay."""
    from django.contrib.auth.management import create_permissions
    from django.contrib.auth.models import Group, Permission

    labels = {model._meta.label_lower for model in details["apps"].get_models()}
    if "auth.group" not in labels:
        return  # a partial migration
    create_permissions(app_config, **details)  # Django's own handler may not have run yet
    group, is_new = Group.objects.get_or_create(name=EDITORS)
    if is_new:
        group.permissions.set(
            Permission.objects.filter(content_type__app_label="catalog", codename__in=_EDITORS_MAY)
        )


def _derive_what_an_upgrade_added(**details: Any) -> None:
    """Rebuilds each backend whose derived tables are from an earlier release.

    No migration can do this, because replaying the reports takes today's models.
    """
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from catalog.ingest import rebuild
    from catalog.models import Backend, SuiteState
    from runners.common.terminal import warn

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # a partial migration
    unpacked = SuiteState.objects.filter(packed=None)
    for backend in Backend.objects.filter(pk__in=unpacked.values("backend")):
        warn(f"Upgrading: reading the runs of {backend} again.")
        rebuild(backend)
