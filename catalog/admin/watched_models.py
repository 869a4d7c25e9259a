"""The admin of watched models."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog.admin.base import RecordAdmin
from catalog.models import WatchedModel


@admin.register(WatchedModel)
class WatchedModelAdmin(RecordAdmin):
    never_added = "A model is watched from a terminal, with opmatrix check MODEL --watch NAME."
    list_display = fields = readonly_fields = ("name", "author", "sent_at", "release")
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer("document")

    def notice(self, obj: WatchedModel) -> str:
        return "To stop watching it, delete it. To replace its needs, watch a model under the same name."
