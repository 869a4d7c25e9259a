"""Form fields whose values are fit for a domain's document."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextareaWidget, AutocompleteSelectMultiple
from django.urls import reverse
from django.utils.text import normalize_newlines

from catalog.formats.checking import CONTROL

_LONGEST_NAME = 200


def _check_names(names: list[str]) -> None:
    for name in names:
        if len(name) > _LONGEST_NAME or CONTROL.search(name):
            raise forms.ValidationError(
                f"A name has at most {_LONGEST_NAME} characters, and no control character."
            )


def check_printable(text: str) -> None:
    if CONTROL.search(text):
        raise forms.ValidationError("It holds a control character.")


class ProseField(forms.CharField):
    """A text area whose line breaks are stored as LF."""

    widget = AdminTextareaWidget

    def to_python(self, value: Any) -> str:
        """Turns CR LF, which a browser sends for every line break, into LF."""
        return normalize_newlines(value or "")


class NameLines(forms.Field):
    """A list of names, typed one a line."""

    widget = forms.Textarea(attrs={"rows": 4, "cols": 40})
    default_validators = [_check_names]

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, (value or "").splitlines()))))


class _CapabilityWidget(forms.SelectMultiple):
    """The admin's own autocomplete, fed by our list, and open to a name that is not in it yet."""

    @property
    def media(self) -> forms.Media:
        return AutocompleteSelectMultiple(None, admin.site).media

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        self.choices = [(chosen, chosen) for chosen in value or ()]
        select2 = {
            "class": "admin-autocomplete",
            "data-ajax--url": reverse("admin:catalog_capability_names"),
            "data-ajax--delay": 150,
            "data-tags": "true",
            "data-theme": "admin-autocomplete",
            "data-width": "32em",
        }
        return super().get_context(name, value, {**(attrs or {}), **select2})


class CapabilityNames(forms.Field):
    """A list of capabilities, chosen with the autocomplete."""

    widget = _CapabilityWidget
    hidden_widget = forms.MultipleHiddenInput
    default_validators = [_check_names]

    def to_python(self, value: Any) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, value or ()))))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return set(self.to_python(initial)) != set(self.to_python(data))
