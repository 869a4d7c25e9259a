from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog import ingest
from catalog.admin.base import ModelAdmin, NoAddOrDelete, RecordAdmin
from catalog.jobs import queueing
from catalog.models import Backend, Run


@admin.register(Backend)
class BackendAdmin(NoAddOrDelete, ModelAdmin):
    list_display = fields = ("slug", "version", "default_branch")
    readonly_fields = ["slug", "version"]
    list_select_related = ["latest_run", "declaration"]
    search_fields = ["slug"]
    actions = ["measure", "measure_failing"]

    def has_queue_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.add_job")

    @admin.action(description="Measure with every suite", permissions=["queue"])
    def measure(self, request: HttpRequest, chosen: QuerySet[Backend], failing: bool = False) -> None:
        wishes = queueing.wishes_for([each.slug for each in chosen], [], failing=failing)
        self.message_user(request, queueing.in_words(queueing.queue(wishes, request.user.get_username())))

    @admin.action(description="Measure the failing ops", permissions=["queue"])
    def measure_failing(self, request: HttpRequest, chosen: QuerySet[Backend]) -> None:
        self.measure(request, chosen, failing=True)

    def save_model(self, request: HttpRequest, obj: Backend, form: Any, change: bool) -> None:
        if form.has_changed():
            obj.save(update_fields=["default_branch"])
            ingest.rebuild(obj)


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
