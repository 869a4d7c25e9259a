"""The admin of capabilities."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, JsonResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst

from catalog.admin.base import PartOfDomainAdmin
from catalog.admin.domain_forms import PartOfDomainForm
from catalog.admin.fields import CapabilityNames, NameLines
from catalog.admin.new_capabilities import warn_of_new_capabilities
from catalog.formats.domain import DomainCapability, check_capabilities
from catalog.models import Capability, Domain
from catalog.queries.capabilities import capability_names
from catalog.queries.capability_uses import uses_of
from runners.common.json_bytes import BadDocument

_SUGGESTIONS = 30


class CapabilityForm(PartOfDomainForm):
    implies = CapabilityNames(required=False, help_text="A target that has this one has all of these too.")
    aliases = NameLines(required=False, help_text="One a line. A rename adds the old name, if it is used.")
    loss_seen = forms.CharField(required=False, initial="", widget=forms.HiddenInput)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.rename_note = ""

    def check_within(self, domain: Domain) -> None:
        if self.instance.pk:
            self._keep_former_name(domain)
        others = [other.as_entry() for other in domain.capabilities.exclude(pk=self.instance.pk)]
        edited = DomainCapability(*(self.cleaned_data[name] for name in ("name", "implies", "aliases")))
        try:
            check_capabilities([*others, edited])
        except BadDocument as problem:
            raise forms.ValidationError(capfirst(problem.problem.partition(";")[0])) from problem
        if self.instance.pk:
            self._check_lost_names([edited.name, *edited.aliases] if domain == self.instance.domain else [])

    def _keep_former_name(self, domain: Domain) -> None:
        """Keeps a renamed capability's old name as an alias, if it is in use.

        Stored declarations cannot be rewritten, and CI will send them again.
        """
        former, name = self.instance.name, self.cleaned_data["name"]
        if name == former or domain != self.instance.domain:
            return
        aliases = [alias for alias in self.cleaned_data["aliases"] if alias != name]
        users = [] if former in aliases else uses_of(domain, [former])
        if users:
            aliases.append(former)
            self.rename_note = f"The name {former} stays as an alias, for {'; '.join(users)}."
        self.cleaned_data["aliases"] = aliases

    def _check_lost_names(self, kept: list[str]) -> None:
        """Asks for a second save if a name that is in use is dropped, or moved to another domain."""
        lost = [name for name in self.instance.names if name not in kept]
        users = uses_of(self.instance.domain, lost) if lost else []
        if not users:
            return
        loss = f"{self.instance.domain} would lose {', '.join(lost)}, named by {'; '.join(users)}."
        if self.cleaned_data["loss_seen"] != loss:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["loss_seen"] = loss
            raise forms.ValidationError(f"{loss} Ops may become unavailable. Save again to go ahead.")


@admin.register(Capability)
class CapabilityAdmin(PartOfDomainAdmin):
    form = CapabilityForm
    fields = ["domain", "name", "implies", "aliases", "loss_seen"]
    list_display = ["name", "domain", "brings"]
    list_filter = ["domain"]
    search_fields = ["name", "aliases"]
    ordering = ["domain__name", "name"]
    delete_confirmation_template = "opmatrix/admin/delete_capability.html"
    delete_selected_confirmation_template = "opmatrix/admin/delete_capabilities.html"

    def save_model(self, request: HttpRequest, obj: Capability, form: Any, change: bool) -> None:
        warn_of_new_capabilities(request, obj.implies)
        if form.rename_note:
            messages.warning(request, form.rename_note)
        super().save_model(request, obj, form, change)

    @admin.display(description="Implies")
    def brings(self, capability: Capability) -> str:
        return ", ".join(capability.implies)

    def get_urls(self) -> list[URLPattern]:
        names = path("names/", self.admin_site.admin_view(self.names), name="catalog_capability_names")
        return [names, *super().get_urls()]

    def names(self, request: HttpRequest) -> JsonResponse:
        """Answers the autocomplete. The same names are on the public pages."""
        term = request.GET.get("term", "").lower()
        found = sorted(
            (name for name in capability_names() if term in name.lower()),
            key=lambda name: name.lower().find(term),
        )
        return JsonResponse({"results": [{"id": name, "text": name} for name in found[:_SUGGESTIONS]]})
