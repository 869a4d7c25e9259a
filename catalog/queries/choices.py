"""What the filters on the coverage page offer."""

from collections.abc import Sequence
from dataclasses import dataclass

from catalog.models import Backend, Domain, Op, OpVersion, SuiteState, Tally
from catalog.models.ops import UNCATEGORISED
from catalog.queries.claims import Claims
from catalog.queries.filters import Filters
from catalog.rules.dtypes import canonical_dtype, dtype_order, is_container


@dataclass(frozen=True)
class Choices:
    domains: list[str]
    categories: list[str]
    dtypes: list[str]
    opsets: list[int]
    suites: list[str]


def choices_in(domain: str) -> Choices:
    listed = Op.objects.listed()
    versions = list(OpVersion.objects.filter(op__domain__name=domain).values_list("since", "dtypes"))
    tallies = Tally.objects.filter(op__domain__name=domain)
    measured = list(tallies.values_list("dtype", "version", "opset", "state__suite").distinct())
    allowed = {dtype for _, dtypes in versions for dtype in dtypes if not is_container(dtype)}
    if not allowed:  # a domain that uploads made
        allowed = Claims(Backend.objects.filter(declared_domains__name=domain)).dtypes_in(domain)
    for needing in Domain.objects.filter(name=domain).values_list("type_capabilities", flat=True):
        allowed.update(needing)
    categories = listed.filter(domain__name=domain).values_list("category", flat=True).distinct()
    opsets = {since for since, _ in versions} | {number for _, *numbers, _ in measured for number in numbers}
    return Choices(
        domains=list(Domain.objects.filter(pk__in=listed.values("domain")).values_list("name", flat=True)),
        categories=sorted({category or UNCATEGORISED for category in categories}),
        dtypes=sorted(allowed | {dtype for dtype, *_ in measured if dtype}, key=dtype_order),
        opsets=sorted((opset for opset in opsets if opset is not None), reverse=True),
        suites=sorted({suite for *_, suite in measured}),
    )


def misspelt(filters: Filters, slugs: Sequence[str]) -> list[str]:
    """A filter that names nothing makes every cell untested, which must not pass for an answer."""
    warnings = [f"No backend is named {slug}." for slug in filters.backends if slug not in slugs]
    if filters.domain and not Domain.objects.filter(name=filters.domain).exists():
        warnings.append(f"No domain is named {filters.domain}.")
    if filters.suite and not SuiteState.objects.filter(suite=filters.suite).exists():
        warnings.append(f"No suite is named {filters.suite}.")
    if (
        filters.category not in ("", UNCATEGORISED)
        and not Op.objects.filter(category=filters.category).exists()
    ):
        warnings.append(f"No category is named {filters.category}.")
    meant = canonical_dtype(filters.dtype)
    if meant != filters.dtype and not Tally.objects.filter(dtype=filters.dtype).exists():
        warnings.append(f"No case has the type {filters.dtype}. Did you mean {meant}?")
    return warnings
