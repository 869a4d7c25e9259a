"""The route that says where a model will run."""

import msgspec
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.parsing import bytes_of
from catalog.api.schema import Error, reference
from catalog.model_checks import admit, answer_for
from catalog.queries.filters import read_filters
from runners.model_check.documents import ModelAnswer


class ModelCheck(APIView):
    scopes = {"POST": None}

    @extend_schema(
        parameters=[OpenApiParameter("backend", many=True, description="Default: all with evidence.")],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={200: reference(ModelAnswer), **dict.fromkeys((400, 413, 429), reference(Error))},
    )
    def post(self, request: Request) -> Response:
        """Says where an ONNX model will run, and what is in the way. Nothing is stored."""
        admit(request._request, is_known=bool(request.auth or request.user.is_authenticated))
        answer = answer_for(bytes_of(request), read_filters(request.query_params).backends)
        return Response(msgspec.to_builtins(answer))
