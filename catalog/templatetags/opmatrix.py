"""The tags and filters of the pages' templates."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import RFC3986_SUBDELIMS
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from catalog.models import Backend, Op
from catalog.publishing.cell_words import catches_of, few_types, types_by_support
from catalog.publishing.support_words import declared_in, evidence_of, faults_in, limits_of, measured_in
from catalog.publishing.units import duration
from catalog.queries.capabilities import POSSESSIONS, Possession
from catalog.queries.filters import Filters
from catalog.queries.fleet import Fleet
from catalog.rules.cells import State, measured_state
from catalog.rules.support import ShownSupport, Support
from catalog.wording.contracts import in_words
from catalog.wording.legends import (
    DECLARED_MEANINGS,
    SUPPORT_MEANINGS,
    SUPPORT_SYMBOLS,
    SYMBOLS,
    meanings_for_a_legend,
)
from catalog.wording.looks import COST_LOOKS, ClassLook, look_of, promise_look
from catalog.wording.speed import ratio_in_words
from runners.backends import BACKENDS
from runners.common.dtypes import dtype_order, short_dtype
from runners.contracts.costs import is_two_classes_away
from runners.documents import OUTCOMES, TORCH_DOMAIN
from runners.faults.fault import Kind
from runners.faults.wording import listed
from runners.model_check.documents import ModelVerdict

register = template.Library()
register.filter(in_words)
register.filter(duration)
register.filter(catches_of)
register.filter(declared_in)
register.filter(measured_in)
register.filter(evidence_of)
register.filter(faults_in)
register.filter(few_types)
register.filter(limits_of)
register.filter(listed)
register.filter(look_of)
register.filter(promise_look)
register.filter(ratio_in_words)
register.filter(short_dtype)
register.filter(types_by_support)
register.filter("contradicts", is_two_classes_away)

# Raw HTML stays text, and no image may make a reader's browser contact another host.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")

_SECTIONS = (
    {"coverage": "Coverage"},
    {"faults": "Faults", "findings": "Findings", "known-issues": "Known issues"},
    {"determinism": "Determinism"},
    {"cost": "Cost", "timings": "Timings", "compare-timings": "Two backends"},
    {"numerics": "Numerics"},
    {"capabilities": "Capabilities", "availability": "Availability"},
    {"models": "Models", "check": "Check a model"},
    {"runs": "Runs", "history": "History", "compare": "Compare", "upload": "Upload"},
    {"jobs": "Jobs", "workers": "Workers"},
)
_STATIC_SECTIONS = (
    {"coverage": "Coverage"},
    {"faults": "Faults"},
    {"determinism": "Determinism"},
    {"cost": "Cost"},
)
_FAULT_LOOKS: Mapping[Kind, Support] = {
    "narrowed": "narrowed",
    "likely-refusal": "unsupported",
    "refusal": "unsupported",
}
_VERDICT_LOOKS: Mapping[ModelVerdict, Support] = {
    "blocked": "broken",
    "unknown": "untested",
    "fallback": "limited",
    "risky": "buggy",
    "declared": "untested",
    "runs": "works",
}
_TYPES_NAMED = 14


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_MARKDOWN.render(text).replace("<table>", '<table tabindex="0">'))  # it scrolls


@register.filter
def markdown_line(text: str) -> SafeString:
    return SafeString(_MARKDOWN.renderInline(text))


@register.filter
def takes_jobs(backend: Backend, fleet: Fleet) -> bool:
    return bool(fleet.suites_of(backend.slug))


@register.filter
def symbol(state: str) -> str:
    """Returns the symbol of a support, or of a measured or declared state."""
    return SUPPORT_SYMBOLS.get(state) or SYMBOLS[state]


@register.filter
def meaning(support: ShownSupport) -> str:
    return SUPPORT_MEANINGS[support]


@register.filter
def fault_look(kind: Kind) -> Support:
    """Returns the support whose colour a fault of this kind borrows."""
    return _FAULT_LOOKS.get(kind, "broken")


@register.filter
def verdict_look(verdict: ModelVerdict) -> Support:
    """Returns the support whose colour and symbol a model's verdict borrows."""
    return _VERDICT_LOOKS[verdict]


@register.filter
def verdict_mark(verdict: ModelVerdict) -> SafeString:
    """Returns a verdict's coloured symbol.

    Screen readers skip it, so it needs the verdict's word beside it.
    """
    look = verdict_look(verdict)
    return format_html('<span class="dot {}" aria-hidden="true">{}</span>', look, symbol(look))


@register.filter
def short_dtypes(dtypes: list[str]) -> str:
    more = len(dtypes) - _TYPES_NAMED
    return " ".join(map(short_dtype, dtypes[:_TYPES_NAMED])) + (f" +{more}" if more > 0 else "")


@register.filter
def possession_state(possession: Possession) -> str:
    return POSSESSIONS[possession].state


@register.filter
def outcome_state(outcome: str) -> State:
    """Returns the state of a cell with only this outcome, whose colour and symbol the outcome borrows."""
    return measured_state({outcome: 1})


@register.filter
def in_outcome_order(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(outcome, counts[outcome]) for outcome in OUTCOMES if counts.get(outcome)]


@register.filter
def pairs(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Returns the sorted items. `mapping.items` in a template would find a user's key named "items" first."""
    return sorted(mapping.items())


@register.filter
def significant(number: float) -> str:
    """Rounds a number to two or three digits, and keeps all that come before the point."""
    if number >= 100:
        return f"{number:,.0f}"
    return f"{number:.2g}" if number < 10 else f"{number:.1f}"


@register.filter
def cost_look(name: str | None) -> ClassLook:
    return COST_LOOKS[name or None]


@register.filter
def in_type_order(dtypes: list[str]) -> list[str]:
    return sorted(dtypes, key=dtype_order)


@register.simple_tag
def cell_url(backend: Backend, op: Op, filters: Filters) -> str:
    return _cells_address(backend.slug, op.domain.name) + _op_segment(op.name) + filters.case_query


@register.simple_tag
def op_url(op: Op, filters: Filters) -> str:
    return _ops_address(op.domain.name) + _op_segment(op.name) + filters.case_query


# `reverse` is too slow to call for each of a page's cells, so an address is put together from its two parts.
@lru_cache(maxsize=1024)
def _cells_address(slug: str, domain: str) -> str:
    return reverse("cell", args=[slug, domain, "op"]).removesuffix("op/")


@lru_cache(maxsize=1024)
def _ops_address(domain: str) -> str:
    return reverse("op", args=[domain, "op"]).removesuffix("op/")


@lru_cache(maxsize=2**14)
def _op_segment(name: str) -> str:
    return quote(name, safe=f"{RFC3986_SUBDELIMS}/~:@") + "/"  # as `reverse` quotes it


@register.simple_tag
def case_url(backend: Backend, suite: str, case: str) -> str:
    return reverse("backend-cases", args=[backend.slug], query={"suite": suite, "case": case})


@register.simple_tag
def cost_url(op: Op, filters: Filters | None = None) -> str:
    chosen = {"dtype": filters.dtype} if filters and filters.dtype else None
    return reverse("op-cost", args=[op.domain.name, op.name], query=chosen)


@register.simple_tag
def plotly_bundle() -> str:
    return static(f"{settings.PLOTLY_FOLDER}/plotly.min.js")


@register.inclusion_tag("opmatrix/parts/page_links.html", takes_context=True)
def page_links(context: template.Context, level: str) -> dict[str, Any]:
    """Lists the first page of each section, or all the pages of the one that is open."""
    match = getattr(context.get("request"), "resolver_match", None)
    here = match.url_name if match and not match.namespace else None
    sections = _STATIC_SECTIONS if getattr(context.get("request"), "is_static", False) else _SECTIONS
    links = []
    for pages in sections:
        if level == "main":
            name, label = next(iter(pages.items()))
            links.append((name, label, here in pages))
        elif here in pages:
            links += [(name, label, name == here) for name, label in pages.items()]
    return {"links": links, "is_section": level != "main"}


@register.simple_tag(takes_context=True)
def is_through_our_mapping(context: template.Context, backend: Backend) -> bool:
    """True if the backend reaches the page's ops through Opmatrix's table of equivalents.

    PyTorch's backends reach ONNX's ops through it, and their own directly.
    """
    run = backend.latest_run
    if run is None:
        return False
    op, filters = context.get("op"), context.get("filters")
    domain = op.domain.name if isinstance(op, Op) else getattr(filters, "domain", "")
    if not domain:
        return run.mapped
    has_mapping = run.mapped or (run.runner in BACKENDS and BACKENDS[run.runner].mapped)
    return has_mapping and domain != TORCH_DOMAIN


@register.inclusion_tag("opmatrix/parts/legend.html")
def legend(measured: bool, declared: bool, reference: bool = False) -> dict[str, Any]:
    return {
        "measured": meanings_for_a_legend(with_reference=reference) if measured else {},
        "declared": DECLARED_MEANINGS if declared else {},
    }


@register.inclusion_tag("opmatrix/parts/bar.html")
def state_bar(states: Mapping[str, int]) -> dict[str, Any]:
    return {"segments": [(state, str(count)) for state, count in states.items() if count]}
