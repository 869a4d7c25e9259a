"""The matrix's filters, read from a query string in the same way for pages and the API."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from catalog.rules.cells import STATES
from catalog.rules.contracts import CHOICES
from catalog.rules.declared import DECLARED_STATES
from catalog.rules.findings import KINDS
from runners.json_bytes import BadDocument

LAYERS = ("both", "measured", "declared")


@dataclass(frozen=True)
class Filters:
    domain: str = ""  # empty: every domain
    backends: tuple[str, ...] = ()  # empty: those with evidence in the domain
    category: str = ""
    side_effect: str = ""
    q: str = ""
    dtype: str = ""
    opset: int | None = None
    suite: str = ""
    state: str = ""
    declared: str = ""
    differences: bool = False
    show: str = "both"

    @cached_property
    def case_query(self) -> str:
        """The part that chooses cases, which a link from a cell to its cases must carry."""
        chosen = {"dtype": self.dtype, "opset": self.opset, "suite": self.suite}
        query = urlencode({name: value for name, value in chosen.items() if value not in ("", None)})
        return f"?{query}" if query else ""


class _SlugList(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(forms.CharField().clean(each) for each in value or () if each.strip()))


def _one_of(choices: Iterable[str]) -> forms.ChoiceField:
    advice = {"invalid_choice": f"Use one of: {', '.join(choices)}."}
    return forms.ChoiceField(
        required=False, choices=[(each, each) for each in choices], error_messages=advice
    )


class _FindingsForm(forms.Form):
    backend = _SlugList(required=False)
    domain = forms.CharField(required=False)
    op = forms.CharField(required=False)
    kind = _one_of(KINDS)


class _FilterForm(forms.Form):
    domain = forms.CharField(required=False)
    backend = _SlugList(required=False)
    category = forms.CharField(required=False)
    q = forms.CharField(required=False, max_length=1000)
    dtype = forms.CharField(required=False)
    opset = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)
    suite = forms.CharField(required=False)
    side_effect = _one_of(CHOICES["side_effect"])
    state = _one_of(STATES)
    declared = _one_of(DECLARED_STATES)
    show = _one_of(LAYERS)
    differences = forms.BooleanField(required=False, widget=forms.TextInput)  # a checkbox reads 0 as on


def read_filters(query: QueryDict) -> Filters:
    fields = _cleaned(_FilterForm(query))
    return Filters(backends=fields.pop("backend"), show=fields.pop("show") or "both", **fields)


def read_finding_filters(query: QueryDict) -> dict[str, Any]:
    fields = _cleaned(_FindingsForm(query))
    return {"slugs": fields.pop("backend"), **fields}


def _cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        field, problems = next(iter(form.errors.items()))
        raise BadDocument(field, " ".join(map(str, problems)))
    return form.cleaned_data
