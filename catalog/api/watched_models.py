import msgspec
from django.conf import settings
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.parsing import bytes_of
from catalog.api.schema import Error, WatchReceipt, reference
from catalog.editing.watched_models import check_name_and_room, watch
from catalog.model_checks import _structure, admit
from catalog.models import WatchedModel


class WatchedModelDetail(APIView):
    scopes = {"PUT": "edit", "DELETE": "edit"}

    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={
            **dict.fromkeys((200, 201), reference(WatchReceipt)),
            **dict.fromkeys((400, 401, 403, 413, 429), reference(Error)),
        },
    )
    def put(self, request: Request, name: str) -> Response:
        """Keeps the needs of the ONNX model in the body, and nothing else of it. Needs the scope `edit`.

        It answers 200 if it replaced a model of that name.
        """
        admit(request._request, is_known=True)
        check_name_and_room(name)
        structure = _structure(bytes_of(request))
        watched, is_new = watch(name, structure, f"token {request.auth}")
        receipt = WatchReceipt(
            name=watched.name,
            url=request.build_absolute_uri(watched.get_absolute_url()),
            needs=len(structure.needs),
            replaced=not is_new,
            public=not settings.REQUIRE_LOGIN,
        )
        return Response(
            msgspec.to_builtins(receipt), status.HTTP_201_CREATED if is_new else status.HTTP_200_OK
        )

    @extend_schema(responses={204: None, **dict.fromkeys((401, 403, 404), reference(Error))})
    def delete(self, request: Request, name: str) -> Response:
        """Stops watching it, and forgets its needs. Needs the scope `edit`."""
        get_object_or_404(WatchedModel.objects.only("pk"), name=name).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)
