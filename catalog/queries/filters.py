"""The matrix's filters, read from a query string in the same way for pages and the API."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from catalog.rules.cells import STATES
from runners.json_bytes import BadDocument


@dataclass(frozen=True)
class Filters:
    domain: str = ""  # empty: every domain
    backends: tuple[str, ...] = ()  # empty: those with evidence in the domain
    category: str = ""
    q: str = ""
    dtype: str = ""
    opset: int | None = None
    suite: str = ""
    state: str = ""
    differences: bool = False

    @property
    def case_query(self) -> str:
        """The part that chooses cases, which a link from a cell to its cases must carry."""
        chosen = {"dtype": self.dtype, "opset": self.opset, "suite": self.suite}
        query = urlencode({name: value for name, value in chosen.items() if value not in ("", None)})
        return f"?{query}" if query else ""


class _SlugList(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(forms.CharField().clean(each) for each in value or () if each.strip()))


class _FilterForm(forms.Form):
    domain = forms.CharField(required=False)
    backend = _SlugList(required=False)
    category = forms.CharField(required=False)
    q = forms.CharField(required=False, max_length=1000)
    dtype = forms.CharField(required=False)
    opset = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)
    suite = forms.CharField(required=False)
    state = forms.ChoiceField(
        required=False,
        choices=[(state, state) for state in STATES],
        error_messages={"invalid_choice": f"Use one of: {', '.join(STATES)}."},
    )
    differences = forms.BooleanField(required=False, widget=forms.TextInput)  # a checkbox reads 0 as on


def read_filters(query: QueryDict) -> Filters:
    form = _FilterForm(query)
    if not form.is_valid():
        field, problems = next(iter(form.errors.items()))
        raise BadDocument(field, " ".join(map(str, problems)))
    fields = form.cleaned_data
    return Filters(backends=fields.pop("backend"), **fields)
