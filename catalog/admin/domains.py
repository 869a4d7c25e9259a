import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, JsonResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst

from catalog.admin.base import ModelAdmin, NoAddOrDelete
from catalog.admin.fields import CapabilityNames, NameLines, check_printable
from catalog.admin.guarded import GuardedForm
from catalog.admin.new_capabilities import warn_of_new_capabilities
from catalog.editing.locking import lock_domains
from catalog.formats.domain import DomainCapability, check_capabilities
from catalog.models import Backend, Capability, Domain, Floor, Op
from catalog.queries.capabilities import capability_names
from runners.json_bytes import BadDocument

_SUGGESTIONS = 30


@admin.register(Domain)
class DomainAdmin(NoAddOrDelete, ModelAdmin):
    list_display = fields = ("name", "curated")
    readonly_fields = ["name"]

    def save_model(self, request: HttpRequest, obj: Domain, form: Any, change: bool) -> None:
        obj.save(update_fields=["curated"])


class _PartOfDomainForm(GuardedForm):
    """Whatever is saved must be fit for the domain's document."""

    def clean_name(self) -> str:
        check_printable(name := self.cleaned_data["name"])
        return str(name)

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        if not self.errors and "domain" in self.fields:  # the built-in floor's form has none
            lock_domains([self.cleaned_data["domain"].pk])
            self.check_within(self.cleaned_data["domain"])
        return self.cleaned_data

    def check_within(self, domain: Domain) -> None:
        raise NotImplementedError


class CapabilityForm(_PartOfDomainForm):
    implies = CapabilityNames(required=False, help_text="A target that has this one has all of these too.")
    aliases = NameLines(required=False, help_text="One a line.")

    def check_within(self, domain: Domain) -> None:
        others = [each.as_entry() for each in domain.capabilities.exclude(pk=self.instance.pk)]
        edited = DomainCapability(*(self.cleaned_data[name] for name in ("name", "implies", "aliases")))
        try:
            check_capabilities([*others, edited])
        except BadDocument as problem:
            raise forms.ValidationError(capfirst(problem.problem.partition(";")[0])) from problem


@admin.register(Capability)
class CapabilityAdmin(ModelAdmin):
    form = CapabilityForm
    fields = ["domain", "name", "implies", "aliases", "seen"]
    list_display = ["name", "domain", "brings"]
    list_filter = ["domain"]
    search_fields = ["name", "aliases"]
    ordering = ["domain__name", "name"]

    def save_model(self, request: HttpRequest, obj: Capability, form: Any, change: bool) -> None:
        warn_of_new_capabilities(request, obj.implies)
        super().save_model(request, obj, form, change)

    @admin.display(description="Implies")
    def brings(self, capability: Capability) -> str:
        return ", ".join(capability.implies)

    def get_urls(self) -> list[URLPattern]:
        names = path("names/", self.admin_site.admin_view(self.names), name="catalog_capability_names")
        return [names, *super().get_urls()]

    def names(self, request: HttpRequest) -> JsonResponse:
        """For the autocomplete. The same names are on the public pages."""
        term = request.GET.get("term", "").lower()
        found = sorted(
            (name for name in capability_names() if term in name.lower()),
            key=lambda name: name.lower().find(term),
        )
        return JsonResponse({"results": [{"id": name, "text": name} for name in found[:_SUGGESTIONS]]})


class FloorForm(_PartOfDomainForm):
    ops = NameLines(help_text="In order, one a line or with commas between.")
    backends = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Those held to it. With none chosen, every backend that declares ops in its domain is.",
    )

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if isinstance(field := self.fields.get("backends"), forms.MultipleChoiceField):
            slugs = sorted({*Backend.objects.values_list("slug", flat=True), *self.instance.backends})
            field.choices = [(slug, slug) for slug in slugs]

    def check_within(self, domain: Domain) -> None:
        if domain.floors.filter(built_in=True, name=self.cleaned_data["name"]).exists():
            self.add_error("name", "That is the built-in floor's name.")
        known = {name for op in Op.objects.current().filter(domain=domain) for name in op.names}
        lines = self.cleaned_data["ops"]
        ops = [
            op
            for line in lines
            for op in ([line] if line in known else filter(None, re.split(r"\s*[,;]\s*", line)))
        ]
        self.cleaned_data["ops"] = ops
        if unknown := [op for op in ops if op not in known]:
            self.add_error("ops", f"Not in the catalog of {domain}: {', '.join(unknown)}.")


@admin.register(Floor)
class FloorAdmin(ModelAdmin):
    list_display = ["name", "version", "domain", "size", "held"]
    list_filter = ["domain"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["domain", "name", "version", "listed" if obj and obj.built_in else "ops", "backends", "seen"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["domain", "name", "version", "listed"] if obj and obj.built_in else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **keywords: Any) -> Any:
        form = type("BuiltInFloorForm", (FloorForm,), {"ops": None}) if obj and obj.built_in else FloorForm
        return super().get_form(request, obj, change, form=form, **keywords)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not (obj and obj.built_in) and super().has_delete_permission(request, obj)

    @admin.display(description="Ops")
    def listed(self, floor: Floor) -> str:
        return ", ".join(floor.ops)

    @admin.display(description="Ops")
    def size(self, floor: Floor) -> int:
        return len(floor.ops)

    @admin.display(description="Backends held to it")
    def held(self, floor: Floor) -> str:
        return ", ".join(floor.backends) or f"those that declare ops in {floor.domain}"
