from typing import Any

from django import forms

from catalog.admin.fields import check_printable
from catalog.editing.locking import lock_domains
from catalog.models import Domain


class PartOfDomainForm(forms.ModelForm):  # type: ignore[type-arg]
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
