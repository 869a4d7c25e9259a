"""The list of faults, a fault's page, and marking one as known."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from catalog.editing.known_issues import mark_known
from catalog.formats.checking import fingerprint
from catalog.models import Backend, KnownIssue
from catalog.publishing.bug_report import bug_report
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.fault_context import MOST_COMPARED, beginning, elsewhere, nearest_pass, shown
from catalog.queries.faults import fault_rows, faults_of, faults_under, issue_covering, read_fault_filters
from catalog.queries.listing import measured_domains
from catalog.views.paging import page_of
from catalog.views.static_site import StaticRequest
from runners.common.dtypes import dtype_order
from runners.common.json_bytes import BadDocument
from runners.faults.fault import HEADINGS, Fault, most_urgent_first
from runners.faults.printing import REFUSAL_ADVICE, count_in_words, refusal_snippet
from runners.faults.symptoms import cause_line

_MESSAGES_SHOWN = 8
_CASES_IN_A_SITE = 10


class OpShare(NamedTuple):
    """The part of a fault that is in one op."""

    domain: str
    op: str
    cases: int
    dtypes: Sequence[str]
    versions: Sequence[int]


class KindTotal(NamedTuple):
    """How many faults and cases the list has of one kind."""

    name: str
    heading: str
    faults: int
    cases: int
    page: int  # on which they begin


class _KnownFaultForm(forms.ModelForm):  # type: ignore[type-arg]
    """The link, note and end of a known issue whose cases are a fault's."""

    link = forms.URLField(max_length=500, required=False, assume_scheme="https")

    class Meta:
        model = KnownIssue
        fields = ["link", "note", "expires"]


def fault_list(request: HttpRequest) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    try:
        asked = read_fault_filters(request.GET)
    except BadDocument as problem:
        context = {"title": "That filter will not do", "detail": problem}
        return render(request, "opmatrix/error.html", context, status=400)
    faults = most_urgent_first(faults_under(asked))
    page = page_of(request, faults)
    return render(
        request,
        "opmatrix/faults.html",
        {
            "activity": activity,
            "asked": asked,
            "backends": list(Backend.objects.exclude(latest_run=None).values_list("slug", flat=True)),
            "domains": measured_domains(),
            "summary": count_in_words(faults) if faults else "",
            "kinds": list(_kinds(faults, page.paginator.per_page)),
            "with_backend": len({fault.backend for fault in faults}) > 1 or not asked.backends,
            "page": page,
            "rows": fault_rows(list(page)),
            "refusal_advice": REFUSAL_ADVICE,
            "refusal_snippet": refusal_snippet(faults),
        },
    )


def fault_page(request: HttpRequest, slug: str, fault_id: str) -> HttpResponse:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    fault = _fault_called(backend, fault_id)
    if fault is None:
        return _gone(request, backend)
    is_refusal = fault.kind == "refusal"
    nearest = nearest_pass(backend, fault)
    since = None if is_refusal else beginning(backend, fault)
    page = page_of(request, fault.cases)
    listed = fault.cases[:_CASES_IN_A_SITE] if isinstance(request, StaticRequest) else list(page)
    cases = shown(backend, [fault.example, *filter(None, [nearest]), *listed])
    example = cases.get(fault.example.place)
    if example is None:  # an upload has just replaced it
        return _gone(request, backend)
    context = {
        "backend": backend,
        "fault": fault,
        "example": example,
        "nearest": cases.get(nearest.place) if nearest else None,
        "since": since,
        "shares": _shares(fault),
        "causes": _causes(fault),
        "elsewhere": elsewhere(backend, fault),
        "most_compared": MOST_COMPARED,
        "bug_report": bug_report(fault, example.run.backend_info, nearest, since.sentence if since else ""),
        "issue": issue_covering(fault, list(KnownIssue.objects.in_force())),
        "digest": _digest(fault),
        "page": page,
        "cases": [cases[tried.place] for tried in listed if tried.place in cases],
        "refusal_advice": REFUSAL_ADVICE,
        "refusal_snippet": refusal_snippet([fault]),
    }
    return render(request, "opmatrix/fault.html", context)


@require_POST
@login_required
@permission_required("catalog.add_knownissue", raise_exception=True)
def mark_fault_known(request: HttpRequest, slug: str, fault_id: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    fault = _fault_called(backend, fault_id)
    if fault is None:
        return _gone(request, backend)
    issue = KnownIssue(
        backend=slug,
        exact_cases=[(tried.suite, tried.result.op or "", tried.result.case) for tried in fault.cases],
        author=request.user.get_username(),
    )
    form = _KnownFaultForm(request.POST, instance=issue)
    if not form.is_valid():
        context = {"form": form, "digest": request.POST.get("digest")}
        return render(request, "opmatrix/known_issue_form.html", context, status=400)
    if request.POST.get("digest", _digest(fault)) != _digest(fault):
        messages.warning(request, "Nothing was marked: a new run has changed its cases. Look at them again.")
    else:
        issue.note = issue.note or fault.title[:2000]
        mark_known(issue)
    return redirect("fault", slug, fault.id)


def _kinds(faults: Sequence[Fault], page_size: int) -> Iterator[KindTotal]:
    earlier = 0
    for kind, of_kind in groupby(faults, lambda fault: fault.kind):
        sizes = [len(fault.cases) for fault in of_kind]
        yield KindTotal(kind, HEADINGS[kind], len(sizes), sum(sizes), earlier // page_size + 1)
        earlier += len(sizes)


def _fault_called(backend: Backend, fault_id: str) -> Fault | None:
    faults = (fault for refusals in (False, True) for fault in faults_of(backend, refusals=refusals))
    return next((fault for fault in faults if fault.id == fault_id), None)


def _gone(request: HttpRequest, backend: Backend) -> HttpResponse:
    return render(request, "opmatrix/fault_gone.html", {"backend": backend}, status=404)


def _digest(fault: Fault) -> str:
    """Returns a digest of the fault's cases, which tells whether it still holds those that a reader saw."""
    return fingerprint([tried.place for tried in fault.cases])


def _shares(fault: Fault) -> list[OpShare]:
    by_op = defaultdict(list)
    for tried in fault.cases:
        if tried.result.op:
            by_op[tried.domain, tried.result.op].append(tried.result)
    shares = (
        OpShare(
            domain,
            op,
            len(results),
            sorted({result.dtype for result in results if result.dtype}, key=dtype_order),
            sorted({result.version for result in results if result.version is not None}),
        )
        for (domain, op), results in by_op.items()
    )
    return sorted(shares, key=lambda share: (-share.cases, share.op))


def _causes(fault: Fault) -> list[tuple[str, int]]:
    """Returns the most frequent messages, where they differ in more than the numbers of a comparison."""
    counts = Counter(cause_line(tried.result) for tried in fault.cases if tried.result.outcome != "fail")
    del counts[""]
    return counts.most_common(_MESSAGES_SHOWN) if len(counts) > 1 else []
