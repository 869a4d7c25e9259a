"""The matrix as JSON, CSV and Markdown."""

import msgspec
from django.http import HttpResponse
from django.utils.cache import get_conditional_response
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from catalog.api.parsing import WhateverIsAccepted
from catalog.api.schema import Error, MatrixAnswer, MatrixBackend, MatrixCell, MatrixOp, reference
from catalog.publishing.cell_words import type_name
from catalog.publishing.matrix_tables import as_csv, as_markdown
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import LAYERS, Filters, read_filters
from catalog.queries.freshness import Remembered, matrix_fingerprint
from catalog.queries.matrix import Column, Matrix, MatrixRow
from catalog.rules.cells import STATES
from catalog.rules.declared import DECLARED_STATES
from catalog.rules.support import SUPPORTS
from runners.common.json_bytes import BadDocument
from runners.contracts.contract import CHOICES

_PARAMETERS = [
    OpenApiParameter("domain", description="Default: every domain."),
    OpenApiParameter("backend", many=True, description="Default: those with evidence in the domain."),
    OpenApiParameter("dtype"),
    OpenApiParameter("opset", int, description="Keeps the cases of the op version that this opset selects."),
    OpenApiParameter("suite"),
    OpenApiParameter("q", description="Part of an op's name, in any letter case."),
    OpenApiParameter("query", description="As the search box takes it: `conv type:float16 any:buggy`."),
    OpenApiParameter("support", enum=SUPPORTS, description="Keeps the ops with such a pair in some score."),
    OpenApiParameter("category"),
    OpenApiParameter("side_effect", enum=CHOICES["side_effect"], description="By the op's contract."),
    OpenApiParameter("state", enum=STATES, description="Keeps the ops with this state on some backend."),
    OpenApiParameter("declared", enum=DECLARED_STATES, description="The same, for the declared state."),
    OpenApiParameter("show", enum=LAYERS, description="The layers in which `differences` looks."),
    OpenApiParameter("differences", bool, description="Keeps the ops on which the backends differ."),
]


_RECENT: Remembered[bytes] = Remembered(8)


class MatrixView(APIView):
    @extend_schema(
        parameters=_PARAMETERS, responses={200: reference(MatrixAnswer), 304: None, 400: reference(Error)}
    )
    def get(self, request: Request) -> HttpResponse:
        """The default branch's coverage matrix. Never paged. It honours `If-None-Match`."""
        filters = read_filters(request.query_params)
        cache_key = matrix_fingerprint()
        etag = f'W/"{cache_key}"'
        response = get_conditional_response(request._request, etag=etag)
        if response is None:
            body = _RECENT.get((cache_key, filters), lambda: msgspec.json.encode(_answer(filters, cache_key)))
            response = HttpResponse(body, "application/json")
        response["ETag"] = etag
        response["Cache-Control"] = "no-cache, private"
        return response


def _answer(filters: Filters, cache_key: str) -> MatrixAnswer:
    matrix = Matrix(filters, facts=facts_of(filters.domain, cache_key))
    slugs = [backend.slug for backend in matrix.backends]
    warnings = [
        *matrix.warnings,
        *(
            f"{column.backend} refused to load opset {column.refused_opset}. Its cells show older opsets."
            for column in matrix.columns
            if column.refused_opset is not None and (matrix.filters.opset or -1) >= column.refused_opset
        ),
    ]
    return MatrixAnswer(
        list(map(_backend, matrix.columns)), [_op(row, slugs) for row in matrix.rows], warnings
    )


class MatrixAsCsv(APIView):
    content_negotiation_class = WhateverIsAccepted

    @extend_schema(parameters=_PARAMETERS, responses={(200, "text/csv"): str, 400: reference(Error)})
    def get(self, request: Request) -> HttpResponse:
        """The matrix, for a spreadsheet."""
        attachment = {"Content-Disposition": 'attachment; filename="opmatrix.csv"'}
        return HttpResponse(as_csv(_exported(request)), "text/csv; charset=utf-8", headers=attachment)


class MatrixAsMarkdown(APIView):
    content_negotiation_class = WhateverIsAccepted

    @extend_schema(parameters=_PARAMETERS, responses={(200, "text/markdown"): str, 400: reference(Error)})
    def get(self, request: Request) -> HttpResponse:
        """The matrix, as a table for a repository's docs."""
        return HttpResponse(as_markdown(_exported(request)), "text/markdown; charset=utf-8")


def _exported(request: Request) -> Matrix:
    """Returns the matrix for an export, and refuses a filter that names nothing.

    A table has no place for a warning, and one of untested ops must not replace a good one.
    """
    matrix = Matrix(read_filters(request.query_params))
    if matrix.warnings:
        raise BadDocument("filters", " ".join(matrix.warnings))
    return matrix


def _backend(column: Column) -> MatrixBackend:
    backend, score = column.backend, column.score
    return MatrixBackend(
        backend.slug,
        backend.version or None,
        backend.device or None,
        states={str(state): count for state, count in column.states.items()},
        declared_states={str(state): count for state, count in column.declared_states.items()},
        refused_opset=column.refused_opset,
        score={str(support): count for support, count in score.counts.items()} | {"total": score.total},
        scored_by=score.unit,
        suites=list(column.suites),
    )


def _op(row: MatrixRow, slugs: list[str]) -> MatrixOp:
    cells = {
        slug: MatrixCell(
            declared=cell.declared.state,
            measured=cell.state,
            passed=cell.passed,
            total=cell.total,
            skipped=cell.skipped,
            determinism=cell.determinism.observed_class if cell.determinism else None,
            cost=cell.cost_class,
            cost_ratio=cell.cost.ratio if cell.cost else None,
            versions=cell.versions,
            emulated=cell.emulated,
            older_evidence=cell.older_evidence,
            unavailable=cell.declared.unavailable,
            findings=list(cell.finding_kinds),
            works_once_lowered=cell.works_once_lowered,
            lowering_needs=cell.lowering_needs,
            types={type_name(dtype): pair.support for dtype, pair in cell.pairs.items()},
            catches={
                type_name(dtype): [catch.words for catch in pair.catches]
                for dtype, pair in cell.pairs.items()
                if pair.catches
            },
        )
        for slug, cell in zip(slugs, row.cells, strict=True)
    }
    op = row.op
    return MatrixOp(
        op.domain.name,
        op.name,
        op.category_name,
        op.added_by_upload,
        op.marker,
        op.retired,
        op.counted,
        op.contract,
        cells,
    )
