"""The admin of domains and floors."""

import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.text import capfirst

from catalog.admin.base import ModelAdmin, PartOfDomainAdmin
from catalog.admin.domain_forms import PartOfDomainForm
from catalog.admin.fields import NameLines
from catalog.editing.locking import lock_domains
from catalog.formats.checking import check_domain
from catalog.models import Backend, Domain, Floor, Op
from runners.common.json_bytes import BadDocument


class DomainForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            check_domain("name", name)
        except BadDocument as problem:
            raise forms.ValidationError(capfirst(problem.problem)) from problem
        return name


@admin.register(Domain)
class DomainAdmin(ModelAdmin):
    form = DomainForm
    list_display = fields = ("name", "curated")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []  # stored reports name it

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"curated": True, **super().get_changeform_initial_data(request)}

    def lock(self, obj: Domain) -> None:
        lock_domains([obj.pk])

    def why_not_delete(self, obj: Domain) -> str:
        if obj.ops.exists() or obj.declarers.exists():
            return "Only a domain that has never had an op, and that no backend declares, can be deleted."
        return ""


class FloorForm(PartOfDomainForm):
    ops = NameLines(help_text="In order, one a line or with commas between.")
    backends = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Those held to it. With none chosen, every backend that declares ops in its domain is.",
    )

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        field = self.fields.get("backends")
        if isinstance(field, forms.MultipleChoiceField):
            slugs = sorted({*Backend.objects.values_list("slug", flat=True), *self.instance.backends})
            field.choices = [(slug, slug) for slug in slugs]

    def check_within(self, domain: Domain) -> None:
        if domain.floors.filter(built_in=True, name=self.cleaned_data["name"]).exists():
            self.add_error("name", "That is the built-in floor's name.")
        known = {name for op in Op.objects.current().filter(domain=domain) for name in op.names}
        ops = []
        for line in self.cleaned_data["ops"]:
            if line in known:  # an op's own name may hold a comma
                ops.append(line)
            else:
                ops += filter(None, re.split(r"\s*[,;]\s*", line))
        self.cleaned_data["ops"] = ops
        if unknown := [op for op in ops if op not in known]:
            self.add_error("ops", f"Not in the catalog of {domain}: {', '.join(unknown)}.")


@admin.register(Floor)
class FloorAdmin(PartOfDomainAdmin):
    list_display = ["name", "version", "domain", "size", "held"]
    list_filter = ["domain"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["domain", "name", "version", "listed" if obj and obj.built_in else "ops", "backends"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["domain", "name", "version", "listed"] if obj and obj.built_in else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **keywords: Any) -> Any:
        form = type("BuiltInFloorForm", (FloorForm,), {"ops": None}) if obj and obj.built_in else FloorForm
        return super().get_form(request, obj, change, form=form, **keywords)

    def why_not_delete(self, obj: Floor) -> str:
        return "The built-in floor is loaded again at every start." if obj.built_in else ""

    @admin.display(description="Ops")
    def listed(self, floor: Floor) -> str:
        return ", ".join(floor.ops)

    @admin.display(description="Ops")
    def size(self, floor: Floor) -> int:
        return len(floor.ops)

    @admin.display(description="Backends held to it")
    def held(self, floor: Floor) -> str:
        return ", ".join(floor.backends) or f"those that declare ops in {floor.domain}"
