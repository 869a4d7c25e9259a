"""A form that saves only the fields which its user changed, and never over an unseen edit."""

import json
from typing import Any

from django import forms
from django.utils.text import Truncator

from catalog.editing.locking import lock_domains


class GuardedForm(forms.ModelForm):  # type: ignore[type-arg]
    """For a row of a domain. The admin must list `seen` among its fields."""

    seen = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.initial["seen"] = {name: value for name, value in self.initial.items() if name in self.fields}

    def clean(self) -> dict[str, Any] | None:
        super().clean()
        if self.instance.pk is None:
            return self.cleaned_data
        lock_domains([self.instance.domain_id])  # until the admin has saved
        stored = type(self.instance).objects.get(pk=self.instance.pk)
        sent = self.cleaned_data.get("seen")
        seen = self.initial["seen"] | (sent if isinstance(sent, dict) else {})
        for name in self.initial["seen"].keys() & self.cleaned_data.keys():
            wanted, shown = self.cleaned_data[name], self._as_typed(name, seen[name])
            present = stored.serializable_value(name)
            if wanted == shown:
                self.cleaned_data[name] = getattr(stored, name)
            elif self._as_typed(name, present) not in (shown, wanted):
                became = Truncator(json.dumps(present, ensure_ascii=False)).chars(200)
                self.add_error(
                    name, f"While you were editing, this became {became}. Save again to replace that."
                )
                seen[name] = present
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["seen"] = json.dumps(seen)
        return self.cleaned_data

    def _as_typed(self, name: str, value: Any) -> Any:
        """What the field makes of a stored value that its user leaves alone."""
        field = self.fields[name]
        return field.to_python(field.prepare_value(value))
