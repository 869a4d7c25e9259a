"""The admin of backends and runs."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from catalog import ingest
from catalog.admin.base import ModelAdmin, RecordAdmin
from catalog.admin.confirming import ask_first, confirmation
from catalog.jobs import queueing
from catalog.models import Backend, Run

_WITHDRAWAL = (
    "Their results leave the matrix, the history and every later comparison. Their reports are kept. "
    "This cannot be undone, but they can be uploaded again as new runs."
)


@admin.register(Backend)
class BackendAdmin(ModelAdmin):
    never_added = "A backend appears with its first run, job or declaration. Add a declaration to make one."
    never_deleted = (
        "Its runs and declarations are the record. Withdraw its runs to take them out of the matrix."
    )
    list_display = fields = ("slug", "version", "default_branch")
    readonly_fields = ["slug", "version"]
    list_select_related = ["latest_run", "declaration"]
    search_fields = ["slug"]
    actions = ["measure", "measure_failing"]

    def has_queue_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.add_job")

    @admin.action(description="Measure with every suite", permissions=["queue"])
    def measure(self, request: HttpRequest, chosen: QuerySet[Backend], failing: bool = False) -> None:
        job_requests = queueing.requests_for([backend.slug for backend in chosen], [], failing=failing)
        self.message_user(
            request, queueing.in_words(queueing.queue(job_requests, request.user.get_username()))
        )

    @admin.action(description="Measure the failing ops", permissions=["queue"])
    def measure_failing(self, request: HttpRequest, chosen: QuerySet[Backend]) -> None:
        self.measure(request, chosen, failing=True)

    def save_model(self, request: HttpRequest, obj: Backend, form: Any, change: bool) -> None:
        if form.has_changed():
            obj.save(update_fields=["default_branch"])
            ingest.rebuild(obj)


@admin.register(Run)
class RunAdmin(RecordAdmin):
    never_added = "A run comes from a report. Send one with opmatrix upload, or on the page Upload."
    never_deleted = "A run is part of the record. Withdraw it to take it out of the matrix."
    change_form_template = "opmatrix/admin/run.html"
    list_display = ["__str__", "backend", "suite", "branch", "key", "started_at", "withdrawn_at"]
    list_filter = ["backend", "suite", "partial"]
    search_fields = ["backend__slug", "suite", "key", "revision", "branch"]
    actions = ["withdraw"]

    def notice(self, obj: Run) -> str:
        return f"This run was withdrawn at {obj.withdrawn_at:%Y-%m-%d %H:%M} UTC." if obj.withdrawn_at else ""

    @admin.action(description="Withdraw from the matrix", permissions=["change"])
    def withdraw(self, request: HttpRequest, chosen: QuerySet[Run]) -> HttpResponse | None:
        # By slug, the order in which other writers lock backends.
        runs = list(
            chosen.filter(withdrawn_at=None).select_related("backend").order_by("backend__slug", "pk")
        )
        if not runs:
            self.message_user(request, "Those runs are withdrawn already.")
            return None
        if confirmation(request, runs) is None:
            title = f"Withdraw {len(runs)} run(s)"
            lines = list(map(_described, runs))
            return ask_first(
                self, request, runs, forms.Form(), title, lines=lines, effect=_WITHDRAWAL, button="Withdraw"
            )
        for run in runs:
            ingest.withdraw(run)
        self.message_user(request, f"Withdrew {len(runs)} run(s).")
        return None


def _described(run: Run) -> str:
    branch = f", branch {run.branch}" if run.branch else ""
    return f"{run}: {run.suite} on {run.backend}{branch}, started {run.started_at:%Y-%m-%d %H:%M} UTC"
