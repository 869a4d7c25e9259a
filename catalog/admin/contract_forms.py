"""Forms that save only the contract fields which their user changed, and never over an unseen edit."""

import json
from collections.abc import Iterator
from typing import Any

from django import forms
from django.db.models import Max, QuerySet

from catalog.admin.fields import CapabilityNames
from catalog.editing.locking import lock_domains
from catalog.models import Backend, ContractEdit, OpContract
from catalog.wording.contracts import in_words
from runners.contracts.contract import CHOICES, Contract

_REQUIREMENTS = "capability_requirements"
_KEEP = "keep"


def _choice(name: str) -> forms.ChoiceField:
    choices = [("", "unset"), *((choice, choice) for choice in CHOICES[name])]
    # The hidden initial value is what the user saw. The stored one may have moved on since.
    return forms.ChoiceField(choices=choices, required=False, show_hidden_initial=True)


class ContractRowForm(forms.ModelForm):  # type: ignore[type-arg]
    """The contract fields that can be edited in the list."""

    determinism = _choice("determinism")
    side_effect = _choice("side_effect")
    cost_hint = _choice("cost_hint")

    class Meta:
        model = OpContract
        fields = list(CHOICES)

    def edits(self) -> dict[str, Any]:
        """Returns the fields that the user changed, with their new values."""
        return {
            name: self.cleaned_data[name] or None
            for name in CHOICES
            if name in self.changed_data and name in self.cleaned_data
        }

    def clean(self) -> dict[str, Any] | None:
        edits = self.edits()
        if not edits:
            return self.cleaned_data
        lock_domains([self.instance.domain_id])  # until the admin has saved
        stored = OpContract.objects.get(pk=self.instance.pk)
        for name, wanted in edits.items():
            present = getattr(stored.contract, name)
            if present not in (self._seen(name), wanted):
                happened = f"this became {in_words(present)}, by {stored.contract_edits.first()}"
                self.add_error(name, f"While you were editing, {happened}. Save again to replace that.")
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self._now_seen(name, present)
        return self.cleaned_data

    def _seen(self, name: str) -> Any:
        """Returns the value that the page showed for a field."""
        return self.data.get(self.add_initial_prefix(name), self.initial.get(name)) or None

    def _now_seen(self, name: str, present: Any) -> None:
        """Records that the user has been told the present value, so that the next save goes through."""
        self.data[self.add_initial_prefix(name)] = present or ""  # type: ignore[index]


class ContractForm(ContractRowForm):
    """A whole contract, with its required capabilities."""

    capability_requirements = CapabilityNames(
        required=False, help_text="All are required. Type to search, or to add one."
    )
    requires_none = forms.BooleanField(
        required=False, label="Requires no capability", help_text="Without this, an empty list means unset."
    )
    requirements_seen = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        stored = self.instance.capability_requirements
        self.initial.update(requires_none=stored == [], requirements_seen={"value": stored})

    def edits(self) -> dict[str, Any]:
        edits = super().edits()
        if _REQUIREMENTS not in self.cleaned_data:
            return edits
        wanted = self.cleaned_data[_REQUIREMENTS]
        if not wanted:
            wanted = [] if self.cleaned_data["requires_none"] else None
        if wanted != self._seen(_REQUIREMENTS):
            edits[_REQUIREMENTS] = wanted
        return edits

    def _seen(self, name: str) -> Any:
        if name != _REQUIREMENTS:
            return super()._seen(name)
        seen = self.cleaned_data.get("requirements_seen")
        return (seen if isinstance(seen, dict) else self.initial["requirements_seen"]).get("value")

    def _now_seen(self, name: str, present: Any) -> None:
        if name != _REQUIREMENTS:
            super()._now_seen(name, present)
        else:
            self.data["requirements_seen"] = json.dumps({"value": present})  # type: ignore[index]


class BulkContractForm(forms.Form):
    """Sets some fields of many contracts at once."""

    requirements = forms.ChoiceField(
        label="Capability requirements",
        choices=[(_KEEP, "keep as they are"), ("", "unset"), ("set", "set to those below, or to none")],
        initial=_KEEP,
        required=False,
    )
    capabilities = CapabilityNames(required=False)
    last_edit_seen = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, ops: QuerySet[OpContract], *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._ops = ops
        self.initial["last_edit_seen"] = self._last_edit()
        for name in CHOICES:
            choices = [
                (_KEEP, "keep as it is"),
                ("", "unset"),
                *((choice, choice) for choice in CHOICES[name]),
            ]
            self.fields[name] = forms.ChoiceField(choices=choices, initial=_KEEP, required=False)
        self.order_fields(list(CHOICES))

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("capabilities") and self.cleaned_data.get("requirements") != "set":
            self.add_error(
                "requirements", 'Choose "set to those below" to use the capabilities that you named.'
            )
        seen = self.cleaned_data.get("last_edit_seen")
        if not self.errors and seen is not None:
            lock_domains({op.domain_id for op in self._ops})  # until the admin has saved
            if clashes := list(self._clashes(seen)):
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["last_edit_seen"] = self._last_edit()
                raise forms.ValidationError([*clashes, "Save again to replace that."])
        return self.cleaned_data

    def _last_edit(self) -> int:
        return int(ContractEdit.objects.filter(op__in=self._ops).aggregate(last=Max("pk", default=0))["last"])

    def _clashes(self, seen: int) -> Iterator[str]:
        """Yields a sentence for each field to set that someone else has changed since the edit `seen`."""
        for op in self._ops.filter(contract_edits__pk__gt=seen).distinct():
            earlier = op.contract_edits.filter(pk__lte=seen).first()
            shown = earlier.contract if earlier else Contract()
            for name, wanted in self.edits().items():
                present = getattr(op.contract, name)
                if present not in (getattr(shown, name), wanted):
                    happened = f"{name} of {op} became {in_words(present)}, by {op.contract_edits.first()}"
                    yield f"While you were editing, {happened}."

    def edits(self) -> dict[str, Any]:
        chosen = {
            name: value for name, value in self.cleaned_data.items() if value != _KEEP and name in self.data
        }
        edits = {name: chosen[name] or None for name in CHOICES if name in chosen}
        if "requirements" in chosen:
            edits[_REQUIREMENTS] = self.cleaned_data["capabilities"] if chosen["requirements"] else None
        return edits


class CostSourcesForm(forms.Form):
    """Asks whose timings the cost hints should come from."""

    backends = forms.ModelMultipleChoiceField(
        Backend.objects.filter(states__timings__is_current=True).distinct(),
        widget=forms.CheckboxSelectMultiple,
        help_text="Each op takes the median of their float32 classes, Unknown aside. Of two, the dearer.",
    )
