"""The base of the forms for a domain's ops, capabilities and floors."""

from typing import Any

from django import forms

from catalog.admin.fields import check_printable
from catalog.editing.locking import lock_domains
from catalog.models import Domain


class PartOfDomainForm(forms.ModelForm):  # type: ignore[type-arg]
    """A form that locks its domain, and saves only what is fit for the domain's document."""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        check_printable(name)
        return name

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        if not self.errors and "domain" in self.fields:  # the built-in floor's form has none
            lock_domains([self.cleaned_data["domain"].pk])
            self.check_within(self.cleaned_data["domain"])
        return self.cleaned_data

    def check_within(self, domain: Domain) -> None:
        """Checks the cleaned values against the rest of the domain."""
        raise NotImplementedError
