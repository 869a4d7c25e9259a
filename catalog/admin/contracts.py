"""The admin of contracts: editing them singly and in bulk, and their history."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from catalog.admin.base import PartOfDomainAdmin
from catalog.admin.confirming import ask_first, confirmation
from catalog.admin.contract_forms import BulkContractForm, ContractForm, ContractRowForm, CostSourcesForm
from catalog.admin.new_capabilities import warn_of_new_capabilities
from catalog.editing.contracts import Author, change_fields, replace_contract
from catalog.editing.locking import Stale
from catalog.formats.checking import fingerprint
from catalog.models import ContractEdit, OpContract
from catalog.queries.costs import measured_hints
from catalog.wording.contracts import FIELDS, in_words
from runners.contracts.contract import CHOICES, Contract

_UNSET = [Q(capability_requirements__isnull=True), *(Q(**{name: ""}) for name in CHOICES)]
_ANNOTATIONS = {
    "unannotated": Q(*_UNSET),
    "incomplete": Q(*_UNSET, _connector=Q.OR),
    "default": Q(contract_is_default=True),
    "edited": Q(contract_is_default=False) & ~Q(*_UNSET),
}


class AnnotationFilter(admin.SimpleListFilter):
    title = parameter_name = "annotation"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        labels = {"incomplete": "Some field unset", "default": "Model-labelled default"}
        return [(name, labels.get(name, name.capitalize())) for name in _ANNOTATIONS]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(_ANNOTATIONS.get(self.value() or "", Q()))


@admin.register(OpContract)
class ContractAdmin(PartOfDomainAdmin):
    never_added = "Every op has a contract. Add the op under Ops, and then edit its contract here."
    never_deleted = "Every op has a contract. Unset its fields, or retire the op under Ops."
    form = ContractForm
    form_guards_itself = True  # it names the other editor, and its fields are in the list too
    list_display = ["name", "domain", *CHOICES, "requires", "origin"]
    list_editable = list(CHOICES)
    list_filter = [AnnotationFilter, "domain", *CHOICES, "category"]
    search_fields = ["name", "aliases", "category", "capability_requirements"]
    search_help_text = "An op, an alias, a category or a required capability."
    ordering = ["domain__name", "name"]
    readonly_fields = ["name", "domain", "last_change"]
    actions = ["set_fields", "adopt_costs"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[OpContract]:
        ops = OpContract.objects.listed().filter(retired=False).select_related("domain")
        return ops.order_by(*self.ordering)  # type: ignore[return-value]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        fields = [*self.readonly_fields, *CHOICES, "capability_requirements"]
        if self.has_change_permission(request):
            fields += ["requires_none", "requirements_seen"]
        return fields

    def get_changelist_form(self, request: HttpRequest, **keywords: Any) -> Any:
        return super().get_changelist_form(request, form=ContractRowForm, **keywords)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        listing = getattr(response, "context_data", {}).get("cl")
        if listing and listing.formset and listing.formset.is_bound:
            # Django pairs the refused forms with the rows that match the filters now, which may be others.
            listing.result_list = [form.instance for form in listing.formset.forms]
            listing.result_count = max(listing.result_count, len(listing.result_list))
        return response

    def save_model(self, request: HttpRequest, obj: OpContract, form: Any, change: bool) -> None:
        warn_of_new_capabilities(request, form.edits().get("capability_requirements"))
        change_fields([obj], form.edits(), _author(request, "admin"))

    @admin.display(description="Requires")
    def requires(self, op: OpContract) -> str:
        return in_words(op.capability_requirements)

    @admin.display(description="Origin", ordering="contract_is_default")
    def origin(self, op: OpContract) -> str:
        if op.contract_is_default:
            return "default"
        return "edited" if op.contract.is_annotated else "–"

    @admin.display(description="Last change")
    def last_change(self, op: OpContract) -> str:
        return str(op.contract_edits.first() or "–")

    @admin.action(description="Set fields of the selected contracts", permissions=["change"])
    def set_fields(self, request: HttpRequest, ops: QuerySet[OpContract]) -> HttpResponse | None:
        form = BulkContractForm(ops, confirmation(request, ops))
        if not form.is_valid():
            return ask_first(self, request, ops, form, f"Set fields of {len(ops)} contract(s)")
        warn_of_new_capabilities(request, form.cleaned_data["capabilities"])
        changed = change_fields(list(ops), form.edits(), _author(request, "admin, in bulk"))
        self.message_user(request, f"Changed {changed} of {len(ops)} contract(s).")
        return None

    @admin.action(description="Adopt measured cost classes as hints", permissions=["change"])
    def adopt_costs(self, request: HttpRequest, ops: QuerySet[OpContract]) -> HttpResponse | None:
        form = CostSourcesForm(confirmation(request, ops))
        if not form.is_valid():
            return ask_first(self, request, ops, form, f"Adopt measured cost classes for {len(ops)} op(s)")
        hints = measured_hints(ops, list(form.cleaned_data["backends"]))
        author = _author(request, "admin, from timings")
        with transaction.atomic():
            changed = sum(
                change_fields([op for op in hints if hints[op] == hint], {"cost_hint": hint}, author)
                for hint in set(hints.values())
            )
        left = f" {len(ops) - len(hints)} had no measured class." if len(hints) < len(ops) else ""
        self.message_user(request, f"Changed {changed} of {len(ops)} hint(s).{left}")
        return None

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        op = self.get_object(request, object_id)
        if op is None:
            raise Http404
        may_revert = self.has_change_permission(request, op)
        is_allowed = may_revert if request.method == "POST" else self.has_view_permission(request, op)
        if not is_allowed:
            raise PermissionDenied
        edits: list[ContractEdit] = list(op.contract_edits.all())
        if request.method == "POST":
            by_id = {str(edit.pk): edit for edit in edits}
            self._revert(request, op, by_id.get(request.POST.get("edit", "")))
            return redirect(request.get_full_path())
        earlier = [edit.content for edit in edits[1:]] + [dict.fromkeys(FIELDS)]
        rows = [
            (edit, [(in_words(edit.content[name]), edit.content[name] != before[name]) for name in FIELDS])
            for edit, before in zip(edits, earlier, strict=False)
        ]
        context = {
            **self.admin_site.each_context(request),
            "title": f"History of the contract of {op}",
            "opts": self.opts,
            "op": op,
            "rows": rows,
            "may_revert": may_revert,
            "seen": fingerprint(op.contract),
        }
        return TemplateResponse(request, "opmatrix/admin/contract_history.html", context)

    def _revert(self, request: HttpRequest, op: OpContract, edit: ContractEdit | None) -> None:
        """Restores the contract of an edit, or with no edit the unset one from before the first."""
        if edit is None and request.POST.get("edit") != "none":
            raise Http404
        contract = edit.contract if edit else Contract()
        try:
            replace_contract(
                op, contract, _author(request, "admin, a revert"), [request.POST.get("seen", "")]
            )
        except Stale:
            problem = f"Not reverted: it was changed meanwhile, by {op.contract_edits.first()}."
            self.message_user(request, problem, messages.ERROR)
        else:
            self.message_user(request, "Reverted.")


def _author(request: HttpRequest, route: str) -> Author:
    return Author(request.user.get_username(), route)
