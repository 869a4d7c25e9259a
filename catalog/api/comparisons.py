"""The routes that compare runs, and the gate."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.parsing import is_on
from catalog.api.schema import (
    DiffAnswer,
    DiffLine,
    Error,
    GateAnswer,
    GatedRun,
    NewFinding,
    TimingLine,
    reference,
)
from catalog.formats.checking import CONTROL
from catalog.models import Run
from catalog.publishing.fault_answers import fault_answer
from catalog.publishing.gate_notices import notices_of
from catalog.publishing.gate_summary import gate_summary
from catalog.queries.comparison import FindingLine, Strictness, SuiteComparison, against_its_base, comparisons
from catalog.queries.gates import Gate, gate_of
from catalog.queries.sides import run_named, run_or_backend
from catalog.rules.differences import KINDS, TIMING_KINDS, overall
from catalog.rules.fault_changes import CHANGES
from runners.common.json_bytes import BadDocument

_SIDE = "A backend's slug, or a run, as in 3 or Run 3."
_STRICTNESS = [
    OpenApiParameter("timings", bool, description="Whether a slower case fails the gate too."),
    OpenApiParameter("findings", bool, description="Whether a new finding fails the gate too."),
]
_DIFF = {200: reference(DiffAnswer), **dict.fromkeys((400, 404), reference(Error))}


class RunDiff(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("base", description=f"{_SIDE} Default: its base branch before it."),
            *_STRICTNESS,
        ],
        responses=_DIFF,
    )
    def get(self, request: Request, pk: int) -> Response:
        """What the run changed, and what a gate says to that."""
        run = get_object_or_404(Run, pk=pk)
        return _diff(comparisons(request.query_params.get("base", ""), run, "", _strictness(request)))


class CompareView(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("base", description=_SIDE),
            OpenApiParameter("head", description=_SIDE),
            OpenApiParameter("suite"),
            *_STRICTNESS,
        ],
        responses=_DIFF,
    )
    def get(self, request: Request) -> Response:
        """How `head` differs from `base`."""
        base, head, suite = (request.query_params.get(name, "") for name in ("base", "head", "suite"))
        return _diff(comparisons(base, run_or_backend("head", head), suite, _strictness(request)))


class GateView(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("key"),
            OpenApiParameter("backend", many=True, description="Those that must have sent a run of the key."),
            OpenApiParameter(
                "suite", many=True, description="Those that must have come. Default: the usual."
            ),
            OpenApiParameter("run", int, many=True, description="In place of a key."),
            *_STRICTNESS,
        ],
        responses={200: reference(GateAnswer), 400: reference(Error)},
    )
    def get(self, request: Request) -> Response:
        """One verdict over the runs of a key, with a summary in Markdown."""
        query = request.query_params
        key, runs = query.get("key", ""), query.getlist("run")
        if bool(key) == bool(runs) or CONTROL.search(key):
            raise BadDocument("key", "give either a key or runs.")
        strictness = _strictness(request)
        if key:
            gate = gate_of(key, query.getlist("backend"), query.getlist("suite"), strictness)
        else:
            gate = Gate([against_its_base(_run(number), strictness) for number in runs])
        answer = GateAnswer(
            gate=gate.verdict,
            lost=sum(comparison.lost for comparison in gate.comparisons),
            runs=list(map(_gated_run, gate.comparisons)),
            awaited=gate.awaited,
            markdown=gate_summary(gate, request.build_absolute_uri),
        )
        return Response(msgspec.to_builtins(answer))


def _gated_run(comparison: SuiteComparison) -> GatedRun:
    head = comparison.head
    return GatedRun(head.runs[0].pk, head.backend.slug, comparison.suite, comparison.gate)


def _run(number: str) -> Run:
    if run := run_named(number):
        return run
    raise BadDocument("run", f"{number[:100]!r} is no run's number.")


def _strictness(request: Request) -> Strictness:
    return Strictness(timings=is_on(request, "timings"), findings=is_on(request, "findings"))


def _diff(found: Sequence[SuiteComparison]) -> Response:
    """Answers with the differences of all these suites together."""
    lines = {
        kind: [_as(DiffLine, line) for comparison in found for line in comparison.lines[kind]]
        for kind in KINDS
    }
    for kind in TIMING_KINDS:
        lines[kind] = [
            _as(TimingLine, line) for comparison in found for line in comparison.timing_lines[kind]
        ]
    changes = [change for comparison in found for change in comparison.faults]
    for name in CHANGES:
        lines[f"{name}_faults"] = [fault_answer(change.fault) for change in changes if change.change == name]
    answer = DiffAnswer(
        gate=overall(comparison.gate for comparison in found),
        base=[run.pk for comparison in found for run in comparison.base.runs],
        timings_compared=sum(comparison.timing_changes.compared for comparison in found),
        new_findings=[_new_finding(line) for comparison in found for line in comparison.finding_lines],
        notices=[notice for comparison in found for notice in notices_of(comparison)],
        **lines,
    )
    return Response(msgspec.to_builtins(answer))


def _new_finding(line: FindingLine) -> NewFinding:
    finding = line.finding
    return NewFinding(
        kind=finding.kind,
        backend=finding.backend.slug,
        domain=finding.op.domain.name if finding.op else None,
        op=finding.op.name if finding.op else None,
        version=finding.version,
        dtype=finding.dtype or None,
        detail=finding.detail,
        known_issue=line.known_issue.pk if line.known_issue else None,
        blocks=line.blocks,
    )


def _as(struct: type[msgspec.Struct], line: Any) -> Any:
    """Copies a comparison's line into the API's struct, with its known issue as an id."""
    facts = {name: getattr(line, name) for name in struct.__struct_fields__}
    return struct(**facts | {"known_issue": line.known_issue.pk if line.known_issue else None})
