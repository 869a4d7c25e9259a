from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog import ingest, jobs
from catalog.admin.base import ModelAdmin, NoAddOrDelete
from catalog.models import Backend, Job, Run


@admin.register(Backend)
class BackendAdmin(NoAddOrDelete, ModelAdmin):
    list_display = fields = ("slug", "version", "default_branch")
    readonly_fields = ["slug", "version"]
    list_select_related = ["latest_run", "declaration"]
    search_fields = ["slug"]

    def save_model(self, request: HttpRequest, obj: Backend, form: Any, change: bool) -> None:
        if form.has_changed():
            obj.save(update_fields=["default_branch"])
            ingest.rebuild(obj)


class RecordAdmin(NoAddOrDelete, ModelAdmin):
    """Changed only through actions, which keep the derived tables and the workers in step."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ["__str__", "backend", "suite", "branch", "key", "started_at", "withdrawn_at"]
    list_filter = ["backend", "suite", "partial"]
    search_fields = ["backend__slug", "suite", "key", "revision", "branch"]
    actions = ["withdraw"]

    @admin.action(description="Withdraw from the matrix", permissions=["change"])
    def withdraw(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            ingest.withdraw(run)
        self.message_user(request, f"Withdrew {len(runs)} run(s).")


@admin.register(Job)
class JobAdmin(RecordAdmin):
    list_display = ["__str__", "backend", "suite", "state", "worker", "created_at", "run"]
    list_filter = ["state", "backend", "suite"]
    actions = ["cancel"]

    @admin.action(description="Cancel", permissions=["change"])
    def cancel(self, request: HttpRequest, chosen: QuerySet[Job]) -> None:
        self.message_user(request, f"Cancelled {jobs.cancel(chosen)} job(s).")
