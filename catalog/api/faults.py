"""The route that lists faults."""

import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.schema import Error, reference
from catalog.publishing.fault_answers import FaultAnswer, fault_answer
from catalog.queries.faults import faults_under, read_fault_filters


class FaultList(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("backend", many=True),
            OpenApiParameter("domain", description="Keeps the faults that have a case in it."),
            OpenApiParameter("op", description="Likewise. A whole name or alias, in any letter case."),
            OpenApiParameter("refusals", bool, description="Groups the refused cases instead."),
        ],
        responses={200: {"type": "array", "items": reference(FaultAnswer)}, 400: reference(Error)},
    )
    def get(self, request: Request) -> Response:
        """The failing cases, grouped by their probable cause. The largest fault comes first."""
        faults = faults_under(read_fault_filters(request.query_params))
        return Response(msgspec.to_builtins(list(map(fault_answer, faults))))
