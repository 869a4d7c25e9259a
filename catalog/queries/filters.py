"""The matrix's filters, read from a query string in the same way for pages and the API."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from catalog.models import Tally
from catalog.rules.cells import STATES, State
from catalog.rules.declared import DECLARED_STATES, DeclaredState
from catalog.rules.findings import KINDS
from catalog.rules.support import SUPPORTS, Support
from runners.common.dtypes import numpy_spelling
from runners.common.json_bytes import BadDocument
from runners.contracts.contract import CHOICES
from runners.documents import MAX_NUMBER

LAYERS = ("both", "measured", "declared")


@dataclass(frozen=True)
class Filters:
    """What a request asks of the matrix. An empty value keeps all."""

    domain: str = ""  # empty: every domain
    backends: tuple[str, ...] = ()  # empty: those with evidence in the domain
    category: str = ""
    side_effect: str = ""
    q: str = ""
    dtype: str = ""
    opset: int | None = None
    suite: str = ""
    state: State | Literal[""] = ""
    declared: DeclaredState | Literal[""] = ""
    differences: bool = False
    show: str = ""  # empty: both layers, but a page shows a claim only where it adds something
    support: Support | Literal[""] = ""
    query: str = ""

    @property
    def of_cases(self) -> "Filters":
        """Only those filters that choose cases."""
        return Filters(dtype=self.dtype, opset=self.opset, suite=self.suite)

    @cached_property
    def case_query(self) -> str:
        """`of_cases` as a query string, which a link from a cell to its cases must carry."""
        chosen = {"dtype": self.dtype, "opset": self.opset, "suite": self.suite}
        query = urlencode({name: value for name, value in chosen.items() if value not in ("", None)})
        return f"?{query}" if query else ""


class FindingFilters(NamedTuple):
    """Filters on findings, beside the matrix's own."""

    op: str
    kind: str


class _SlugList(forms.Field):
    """A field for a parameter that may be repeated."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(forms.CharField().clean(slug) for slug in value or () if slug.strip()))


def _one_of(choices: Iterable[str]) -> forms.ChoiceField:
    advice = {"invalid_choice": f"Use one of: {', '.join(choices)}."}
    return forms.ChoiceField(
        required=False, choices=[(choice, choice) for choice in choices], error_messages=advice
    )


class _FindingsForm(forms.Form):
    """Validates the parameters of `FindingFilters`."""

    op = forms.CharField(required=False, max_length=1000)
    kind = _one_of(KINDS)


class _FilterForm(forms.Form):
    """Validates the parameters of `Filters`."""

    domain = forms.CharField(required=False)
    backend = _SlugList(required=False)
    category = forms.CharField(required=False)
    q = forms.CharField(required=False, max_length=1000)
    query = forms.CharField(required=False, max_length=1000)
    dtype = forms.CharField(required=False)
    opset = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)
    suite = forms.CharField(required=False)
    side_effect = _one_of(CHOICES["side_effect"])
    state = _one_of(STATES)
    support = _one_of(SUPPORTS)
    declared = _one_of(DECLARED_STATES)
    show = _one_of(LAYERS)
    differences = forms.BooleanField(required=False, widget=forms.TextInput)  # a checkbox reads 0 as on


def read_filters(query: QueryDict) -> Filters:
    fields = _cleaned(_FilterForm(query))
    return Filters(backends=fields.pop("backend"), dtype=_type_meant(fields.pop("dtype")), **fields)


def read_finding_filters(query: QueryDict) -> FindingFilters:
    return FindingFilters(**_cleaned(_FindingsForm(query)))


def _type_meant(spelling: str) -> str:
    """Returns the type's usual name: `fp16` is float16, unless some results spell a type so."""
    usual = numpy_spelling(spelling)
    return usual if usual == spelling or not Tally.objects.filter(dtype=spelling).exists() else spelling


def _cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        field, problems = next(iter(form.errors.items()))
        raise BadDocument(field, " ".join(map(str, problems)))
    return form.cleaned_data
