import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.schema import Error, MatrixAnswer, MatrixBackend, MatrixCell, MatrixOp, reference
from catalog.models import Domain
from catalog.queries.filters import read_filters
from catalog.queries.matrix import Column, Row, matrix, shown_backends
from catalog.rules.cells import STATES

_PARAMETERS = [
    OpenApiParameter("domain", description="Default: every domain."),
    OpenApiParameter("backend", many=True, description="Default: those with evidence in the domain."),
    OpenApiParameter("dtype"),
    OpenApiParameter("opset", int, description="Keeps the cases of the op version that this opset selects."),
    OpenApiParameter("suite"),
    OpenApiParameter("q", description="Part of an op's name, in any letter case."),
    OpenApiParameter("category"),
    OpenApiParameter("state", enum=STATES, description="Keeps the ops with this state on some backend."),
    OpenApiParameter("differences", bool, description="Keeps the ops on which the backends differ."),
]


class MatrixView(APIView):
    @extend_schema(parameters=_PARAMETERS, responses={200: reference(MatrixAnswer), 400: reference(Error)})
    def get(self, request: Request) -> Response:
        """The default branch's coverage matrix. Never paged."""
        filters = read_filters(request.query_params)
        backends = shown_backends(filters)
        found = matrix(filters, backends)
        slugs = [backend.slug for backend in backends]
        warnings = [f"No backend is named {slug}." for slug in filters.backends if slug not in slugs]
        if filters.domain and not found.rows and not Domain.objects.filter(name=filters.domain).exists():
            warnings.append(f"No domain is named {filters.domain}.")
        answer = MatrixAnswer(
            list(map(_backend, found.columns)), [_op(row, slugs) for row in found.rows], warnings
        )
        return Response(msgspec.to_builtins(answer))


def _backend(column: Column) -> MatrixBackend:
    backend = column.backend
    device = backend.latest_run.device if backend.latest_run else ""
    states = {str(state): count for state, count in column.states.items()}
    return MatrixBackend(backend.slug, backend.version or None, device or None, states, column.refused_opset)


def _op(row: Row, slugs: list[str]) -> MatrixOp:
    cells = {
        slug: MatrixCell(
            measured=cell.state,
            passed=cell.passed,
            total=cell.total,
            skipped=cell.skipped,
            versions=cell.versions,
            emulated=cell.emulated,
            older_evidence=cell.older_evidence,
        )
        for slug, cell in zip(slugs, row.cells, strict=True)
    }
    op = row.op
    return MatrixOp(op.domain.name, op.name, op.category_name, op.added_by_upload, op.counted, cells)
