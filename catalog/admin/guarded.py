"""A form that saves only the fields which its user changed, and never over an unseen edit."""

import json
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.utils.text import Truncator, normalize_newlines


class GuardedForm(forms.ModelForm):  # type: ignore[type-arg]
    """The admin mixes this into every form for an existing row, which it locks before reading it.

    The hidden field `seen` holds the values that the page showed.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._stored = {
            name: self._comparable(name, self.initial[name])
            for name, field in self.fields.items()
            if name in self.initial and not field.disabled
        }
        self.fields["seen"] = forms.JSONField(required=False, widget=forms.HiddenInput, initial=self._stored)

    def clean(self) -> dict[str, Any] | None:
        sent = self.cleaned_data.get("seen")
        seen = self._stored | (sent if isinstance(sent, dict) else {})
        self.changed_data = []
        for name in [name for name in self._stored if name in self.cleaned_data]:
            wanted = self._comparable(name, self.cleaned_data[name])
            if wanted in (seen[name], self._stored[name]):
                self._keep_stored(name)
            elif seen[name] == self._stored[name]:
                self.changed_data.append(name)
            else:
                became = Truncator(self._in_words(name)).chars(200)
                self.add_error(
                    name, f"While you were editing, this became {became}. Save again to replace that."
                )
                seen[name] = self._stored[name]
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["seen"] = json.dumps(seen)
        return super().clean()

    def _keep_stored(self, name: str) -> None:
        is_many = isinstance(self.fields[name], forms.ModelMultipleChoiceField)
        self.cleaned_data[name] = self.initial[name] if is_many else getattr(self.instance, name)

    def _comparable(self, name: str, value: Any) -> Any:
        """Returns a stored or a cleaned value as JSON, without what a trip through the browser changes."""
        is_set = isinstance(self.fields[name], forms.MultipleChoiceField | forms.ModelMultipleChoiceField)
        return sorted(_plain(value)) if is_set else _plain(value)

    def _in_words(self, name: str) -> str:
        value = self.initial[name]
        if isinstance(value, list):
            return ", ".join(map(str, value)) or "empty"
        if isinstance(self.fields[name], forms.ModelChoiceField):
            return str(getattr(self.instance, name))
        return json.dumps(self._stored[name], ensure_ascii=False) if self._stored[name] != "" else "empty"


def _plain(value: Any) -> Any:
    if value is None:
        return ""
    if isinstance(value, str):
        return normalize_newlines(value).strip()
    if isinstance(value, Model):
        return value.pk
    if isinstance(value, list | QuerySet):
        return [_plain(element) for element in value]
    if isinstance(value, datetime | time):
        return str(value.replace(microsecond=0))
    if isinstance(value, date):
        return str(value)
    return value
