"""The admin of jobs, schedules and workers."""

import calendar
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone

from catalog.admin.base import ModelAdmin, RecordAdmin
from catalog.common.calendar import EVERY_DAY
from catalog.jobs import queueing
from catalog.jobs.scheduling import run_schedule
from catalog.models import Job, Schedule, Worker
from catalog.queries.fleet import Fleet


def _boxes(help_text: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple, help_text=help_text)


class WhatToMeasure(forms.Form):
    backends = _boxes("None means all that the workers offer at the time.")
    suites = _boxes("None means all.")
    failing = forms.BooleanField(required=False, label="Only the failing ops")

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        fleet = Fleet()
        for name, offered in (("backends", fleet.slugs), ("suites", fleet.suites)):
            field: Any = self.fields[name]
            # What was chosen stays, even while no worker offers it.
            field.choices = [
                (choice, choice) for choice in dict.fromkeys([*offered, *self.initial.get(name, ())])
            ]


@admin.register(Job)
class JobAdmin(RecordAdmin):
    never_deleted = "A job is part of the record. Cancel it if it has not ended."
    list_display = ["__str__", "backend", "suite", "state", "worker", "created_at", "run"]
    list_filter = ["state", "backend", "suite"]
    actions = ["cancel", "retry"]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = WhatToMeasure(request.POST if request.method == "POST" else None)
        if not form.is_valid():
            context = {**self.admin_site.each_context(request), "title": "Start jobs", "form": form}
            return TemplateResponse(request, "opmatrix/admin/start_jobs.html", context)
        asked = form.cleaned_data
        job_requests = queueing.requests_for(asked["backends"], asked["suites"], failing=asked["failing"])
        self.message_user(
            request, queueing.in_words(queueing.queue(job_requests, request.user.get_username()))
        )
        return redirect("admin:catalog_job_changelist")

    @admin.action(description="Cancel", permissions=["change"])
    def cancel(self, request: HttpRequest, chosen: QuerySet[Job]) -> None:
        self.message_user(request, f"Cancelled {queueing.cancel(chosen)} job(s).")

    @admin.action(description="Retry", permissions=["add"])
    def retry(self, request: HttpRequest, chosen: QuerySet[Job]) -> None:
        self.message_user(request, queueing.in_words(queueing.retry(chosen, request.user.get_username())))


class ScheduleForm(WhatToMeasure, forms.ModelForm):  # type: ignore[type-arg]
    days = forms.TypedMultipleChoiceField(
        choices=list(enumerate(calendar.day_name)),
        initial=list(EVERY_DAY),
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = Schedule
        fields = ["name", "enabled", "at", "days", "backends", "suites", "failing"]


@admin.register(Schedule)
class ScheduleAdmin(ModelAdmin):
    form = ScheduleForm
    list_display = ["name", "enabled", "at", "due_at"]
    actions = ["run_now"]

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        obj.counted_from = timezone.now()
        obj.save()

    @admin.action(description="Queue its jobs now", permissions=["change"])
    def run_now(self, request: HttpRequest, chosen: QuerySet[Schedule]) -> None:
        self.message_user(
            request, queueing.in_words([job for schedule in chosen for job in run_schedule(schedule)])
        )


@admin.register(Worker)
class WorkerAdmin(ModelAdmin):
    """Lists the workers, so that a host that is gone can be deleted."""

    never_added = "A worker appears when it starts. Run opmatrix worker on its host."
    list_display = fields = readonly_fields = ("name", "host", "status", "seen_at")
