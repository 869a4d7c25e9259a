"""The page between choosing an action and doing it."""

from collections.abc import Collection

from django import forms
from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, QueryDict
from django.template.response import TemplateResponse

from catalog.admin.base import ModelAdmin
from catalog.formats.checking import fingerprint


def confirmation(request: HttpRequest, chosen: Collection[Model]) -> QueryDict | None:
    """Returns the form's data, if its user has confirmed the action for these very rows."""
    if "confirmed" not in request.POST:
        return None
    # "Select all" means the rows that match the list's filters now.
    if request.POST.get("rows_seen", _rows_seen(chosen)) != _rows_seen(chosen):
        messages.warning(request, "Nothing was done: the selection now holds other rows. Check it again.")
        return None
    return request.POST


def ask_first(
    model_admin: ModelAdmin,
    request: HttpRequest,
    chosen: Collection[Model],
    form: forms.Form,
    title: str,
    **wording: object,
) -> TemplateResponse:
    """Returns the page that asks.

    It posts the same choice again, with `confirmed`. `wording` may hold `effect`, `lines` and `button`.
    """
    context = {
        **model_admin.admin_site.each_context(request),
        **wording,
        "title": title,
        "opts": model_admin.opts,
        "form": form,
        "chosen": chosen,
        "rows_seen": _rows_seen(chosen),
        "action": request.POST["action"],
        "select_across": request.POST.get("select_across", "0"),
        "keys": request.POST.getlist("_selected_action"),
    }
    return TemplateResponse(request, "opmatrix/admin/ask.html", context)


def _rows_seen(chosen: Collection[Model]) -> str:
    return fingerprint(sorted(row.pk for row in chosen))
