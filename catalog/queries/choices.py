"""What the filters offer, and what to say of one that names nothing."""

from dataclasses import dataclass

from catalog.common.spelling import nearest
from catalog.models import Domain, Op, SuiteState, Tally
from catalog.models.ops import UNCATEGORISED
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.rules.score import NO_TYPE
from runners.common.dtypes import COMMON_DTYPES, canonical_dtype, dtype_order, is_container, is_known_dtype


@dataclass(frozen=True)
class Choices:
    """The values that a page's filters offer."""

    domains: list[str]
    categories: list[str]
    dtypes: list[str]
    known_dtypes: list[str]  # with the containers that no case has, which are too many to offer
    opsets: list[int]
    suites: list[str]


def choices_in(facts: Facts) -> Choices:
    return facts.remember("choices", lambda: _choices(facts))


def misspelt(filters: Filters, facts: Facts) -> list[str]:
    """Returns a warning for each filter that names nothing.

    Such a filter makes every cell untested, which must not pass for an answer.
    """
    slugs = [backend.slug for backend in facts.backends]
    warnings = [f"No backend is named {slug}." for slug in filters.backends if slug not in slugs]
    if filters.domain and filters.domain not in (domain.name for domain in facts.domains.values()):
        warnings.append(f"No domain is named {filters.domain}.")
    if filters.suite and not SuiteState.objects.filter(suite=filters.suite).exists():
        warnings.append(f"No suite is named {filters.suite}.")
    if (
        filters.category not in ("", UNCATEGORISED)
        and not Op.objects.filter(category=filters.category).exists()
    ):
        warnings.append(f"No category is named {filters.category}.")
    if warning := misspelt_type(filters.dtype, facts):
        warnings.append(warning)
    return warnings


def misspelt_type(dtype: str, facts: Facts) -> str | None:
    """Returns a warning if no type has this name."""
    if not dtype or _is_a_type(dtype, facts):
        return None
    meant = nearest(dtype, [*choices_in(facts).known_dtypes, *COMMON_DTYPES])
    return f"No type is named {dtype}." + (f" Did you mean {meant}?" if meant else "")


def _is_a_type(dtype: str, facts: Facts) -> bool:
    known = choices_in(facts).known_dtypes
    if is_known_dtype(dtype) or dtype in known:
        return True
    # Claims match a type in any letter case, and cases only as it is written.
    if canonical_dtype(dtype) in known and not facts.with_results:
        return True
    return Tally.objects.filter(dtype=dtype).exists()


def _choices(facts: Facts) -> Choices:
    forms = [form for own in facts.forms for form in own]
    listed = set().union(*{tuple(form.dtypes) for form in forms})
    tensor_types = {dtype for dtype in listed if not is_container(dtype)}
    declared: set[str] = set()
    dtypes = tensor_types | {cases.dtype for cases in facts.kinds}
    for domain in facts.domains.values():
        if facts.domain in ("", domain.name):
            declared |= facts.claims.dtypes_in(domain.name)
            dtypes.update(domain.type_capabilities)
    if not tensor_types:  # a domain that uploads made
        measured = set(map(canonical_dtype, dtypes))
        dtypes |= declared - measured
    numbers = {
        number for cases in facts.kinds for number in (cases.version, cases.opset) if number is not None
    }
    with_ops = Domain.objects.filter(pk__in=Op.objects.listed().values("domain"))
    return Choices(
        domains=list(with_ops.values_list("name", flat=True)),
        categories=sorted({op.category_name for op in facts.ops}),
        dtypes=sorted(dtypes - {NO_TYPE}, key=dtype_order),
        known_dtypes=sorted((dtypes | listed | declared) - {NO_TYPE}, key=dtype_order),
        opsets=sorted(numbers | {form.since for form in forms}, reverse=True),
        suites=list(facts.frame["suite"].cat.categories),
    )
