from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Any, Any]
else:  # generic only in the type stubs
    ModelAdmin = admin.ModelAdmin
    TabularInline = admin.TabularInline


class NoAddOrDelete:
    """For rows that uploads and loaders make, and that stored reports refer to by name."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class RecordAdmin(NoAddOrDelete, ModelAdmin):
    """Changed only through actions, which keep the derived tables and the workers in step."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)


def ask_first(
    model_admin: ModelAdmin, request: HttpRequest, chosen: Iterable[object], form: forms.Form, title: str
) -> TemplateResponse:
    """The page between choosing an action and doing it. It posts the same choice again, with `confirmed`."""
    context = {
        **model_admin.admin_site.each_context(request),
        **{"title": title, "opts": model_admin.opts, "form": form, "chosen": chosen},
        "action": request.POST["action"],
        "select_across": request.POST.get("select_across", "0"),
        "keys": request.POST.getlist("_selected_action"),
    }
    return TemplateResponse(request, "opmatrix/admin/ask.html", context)
