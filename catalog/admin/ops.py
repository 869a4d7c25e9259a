"""The admin of ops: adding, adopting, merging and retiring them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse

from catalog.admin.base import PartOfDomainAdmin, TabularInline
from catalog.admin.confirming import ask_first, confirmation
from catalog.admin.domain_forms import PartOfDomainForm
from catalog.admin.fields import NameLines, ProseField, check_printable
from catalog.editing.aliases import check_aliases, merge_into, set_aliases
from catalog.editing.ops import add_op, check_new_name, retire
from catalog.formats.domain import MAX_DESCRIPTION
from catalog.models import Domain, HeldBackType, Op, OpVersion
from runners.common.json_bytes import BadDocument

_PLAIN_FIELDS = ("category", "marker", "description")


class VersionInline(TabularInline):
    model = OpVersion
    fields = readonly_fields = ("since", "deprecated", "signature", "dtypes")
    can_delete = False

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class OpForm(PartOfDomainForm):
    aliases = NameLines(
        required=False, help_text="One a line. Results under these names count toward this op."
    )
    description = ProseField(required=False, max_length=MAX_DESCRIPTION, help_text="Markdown.")

    def clean_category(self) -> str:
        category: str = self.cleaned_data["category"]
        check_printable(category)
        return category

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        if "aliases" in self.cleaned_data and self.instance.domain_id:
            try:
                check_aliases(self.instance, self.cleaned_data["aliases"])
            except BadDocument as problem:
                self.add_error("aliases", problem.problem)
        return self.cleaned_data

    def check_within(self, domain: Domain) -> None:
        """Checks a new op's name. Only the form for a new op asks for a domain."""
        name = self.cleaned_data["name"]
        try:
            check_new_name(domain, name)
        except BadDocument as problem:
            self.add_error("name", problem.problem)
            return
        # An upload may have named it, or it may be retired. It then keeps its results and its contract.
        self.instance = domain.ops.filter(name=name).first() or Op(domain=domain, name=name)
        for field in ("aliases", *_PLAIN_FIELDS):
            self.cleaned_data[field] = self.cleaned_data[field] or getattr(self.instance, field)


class StandingFilter(admin.SimpleListFilter):
    title = parameter_name = "standing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("added_by_upload", "Added by an upload"),
            ("has_held_back_types", "Has types from a limited token"),
            ("retired", "Retired"),
            ("marker", "Marker"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{name: True for name, _ in self.lookup_choices if name == self.value()})


@admin.register(Op)
class OpAdmin(PartOfDomainAdmin):
    never_deleted = (
        "Stored reports may name it. Choose the action Retire in the list: it then stops counting."
    )
    form = OpForm
    list_display = ["name", "domain", "category", "other_names", "standing"]
    list_filter = [StandingFilter, "domain", "category"]
    search_fields = ["name", "aliases"]
    ordering = ["domain__name", "name"]
    actions = ["adopt", "merge", "retire"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Op]:
        ops = Op.objects.listed().select_related("domain").order_by(*self.ordering)
        return ops.annotate(has_held_back_types=Exists(HeldBackType.objects.filter(op=OuterRef("pk"))))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "domain", "standing"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        identity = self.get_readonly_fields(request, obj) or ["domain", "name"]
        return [*identity, "aliases", *_PLAIN_FIELDS]

    def get_inlines(self, request: HttpRequest, obj: Any) -> list[Any]:
        return [VersionInline] if obj else []

    def notice(self, obj: Op) -> str:
        return "This op is retired. To bring it back, add an op of the same name." if obj.retired else ""

    def has_retire_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.delete_op")

    def save_model(self, request: HttpRequest, obj: Op, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=_PLAIN_FIELDS)
            set_aliases(obj, form.cleaned_data["aliases"])
        else:
            add_op(obj)

    @admin.display(description="Aliases")
    def other_names(self, op: Op) -> str:
        return ", ".join(op.aliases)

    @admin.display(description="Standing")
    def standing(self, op: Any) -> str:
        marks = {
            "added by an upload": op.added_by_upload,
            "has types from a limited token": op.has_held_back_types,
            "retired": op.retired,
            "marker": op.marker,
        }
        return ", ".join(mark for mark, holds in marks.items() if holds) or "in the catalog"

    @admin.action(description="Adopt into the catalog", permissions=["change"])
    def adopt(self, request: HttpRequest, ops: QuerySet[Any]) -> None:
        waiting = ops.exclude(added_by_upload=False, has_held_back_types=False)
        op_ids = list(waiting.values_list("pk", flat=True))
        HeldBackType.objects.filter(op__in=op_ids).delete()
        adopted = Op.objects.filter(pk__in=op_ids).update(added_by_upload=False)
        self.message_user(request, f"Adopted {adopted} op(s).")

    @admin.action(description="Merge into another op, as its aliases", permissions=["change"])
    def merge(self, request: HttpRequest, chosen: QuerySet[Op]) -> HttpResponse | None:
        strays = list(chosen)
        is_one_domain = len({op.domain_id for op in strays}) == 1
        if not (is_one_domain and all(op.added_by_upload or op.retired for op in strays)):
            problem = "Choose ops of one domain that uploads added, or that are retired."
            self.message_user(request, problem, messages.ERROR)
            return None
        others = Op.objects.current().filter(domain=strays[0].domain).exclude(pk__in=[op.pk for op in strays])
        form = forms.Form(confirmation(request, strays))
        form.fields["into"] = forms.ModelChoiceField(
            others.order_by("name"),
            initial=others.filter(name__iexact=strays[0].name).first(),
            help_text="Their results move to it. Removing the alias there undoes the merge.",
        )
        if not form.is_valid():
            return ask_first(self, request, strays, form, f"Merge {len(strays)} op(s)")
        merge_into(form.cleaned_data["into"], strays)
        self.message_user(request, f"Merged {len(strays)} op(s) into {form.cleaned_data['into']}.")
        return None

    @admin.action(description="Retire", permissions=["retire"])
    def retire(self, request: HttpRequest, chosen: QuerySet[Op]) -> HttpResponse | None:
        ops = list(chosen)
        if confirmation(request, ops) is None:
            effect = (
                "They keep their results and stop counting. Adding an op of the same name brings it back."
            )
            title = f"Retire {len(ops)} op(s)"
            return ask_first(self, request, ops, forms.Form(), title, effect=effect, button="Retire")
        try:
            retire(ops)
        except BadDocument as problem:
            self.message_user(request, f"Nothing was retired. {problem.problem}", messages.ERROR)
        else:
            self.message_user(request, f"Retired {len(ops)} op(s).")
        return None
