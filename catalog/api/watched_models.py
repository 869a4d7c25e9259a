"""The routes of watched models, and of what they most want."""

import msgspec
from django.conf import settings
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec.structs import asdict
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.parsing import bytes_of
from catalog.api.schema import Error, WatchReceipt, reference
from catalog.editing.watched_models import check_name_and_room, watch
from catalog.ingest import Conflict
from catalog.model_checks import admit, read_uploaded_model
from catalog.models import Backend, WatchedModel
from catalog.publishing.watched_answers import WantedAnswer, WatchedAnswer, wanted_answer
from catalog.queries.filters import read_filters
from catalog.queries.model_check import check_model
from catalog.queries.model_check.backends import backends_for
from catalog.queries.watched.watchlist import Watchlist, backends_named
from catalog.rules.most_wanted import most_wanted

_BACKENDS = OpenApiParameter("backend", many=True, description="Default: all with evidence.")


def _chosen_backends(request: Request) -> list[Backend]:
    return backends_named(read_filters(request.query_params).backends)


class WatchedModelSerializer(serializers.ModelSerializer[WatchedModel]):
    url = serializers.HyperlinkedIdentityField("watched-model", lookup_field="name", help_text="Its page.")
    verdicts = serializers.SerializerMethodField(help_text="By backend. Empty if its needs cannot be read.")

    class Meta:
        model = WatchedModel
        fields = ["name", "url", "author", "sent_at", "release", "verdicts"]

    def get_verdicts(self, model: WatchedModel) -> dict[str, str]:
        by_backend = self.context["standings"].items()
        return {slug: by_name[model.name].verdict for slug, by_name in by_backend if model.name in by_name}


class WatchedModelList(generics.GenericAPIView[WatchedModel]):
    queryset = WatchedModel.objects.all()
    serializer_class = WatchedModelSerializer
    filter_backends = ()

    @extend_schema(
        parameters=[_BACKENDS], responses={200: WatchedModelSerializer(many=True), 400: reference(Error)}
    )
    def get(self, request: Request) -> Response:
        """The watched models by name, each with its current verdict on every backend."""
        watchlist = Watchlist()
        backends = _chosen_backends(request) or watchlist.backends
        context = {
            "request": request,
            "standings": {backend.slug: watchlist.on(backend) for backend in backends},
        }
        page = self.paginate_queryset(watchlist.models)
        return self.get_paginated_response(WatchedModelSerializer(page, many=True, context=context).data)


class WatchedModelDetail(APIView):
    scopes = {"PUT": "edit", "DELETE": "edit"}

    @extend_schema(
        parameters=[_BACKENDS],
        responses={200: reference(WatchedAnswer), **dict.fromkeys((400, 404, 409), reference(Error))},
    )
    def get(self, request: Request, name: str) -> Response:
        """Checks its stored needs against the latest evidence. It counts toward the rate of model checks."""
        admit(request._request, is_known=bool(request.auth or request.user.is_authenticated))
        watched = get_object_or_404(WatchedModel, name=name)
        if watched.structure is None:
            raise Conflict("name", "its stored needs are damaged, or from a later release. Watch it again.")
        checked = check_model(watched.structure, _chosen_backends(request) or backends_for(watched.structure))
        url = request.build_absolute_uri(watched.get_absolute_url())
        return Response(msgspec.to_builtins(WatchedAnswer(name=name, url=url, **asdict(checked))))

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
        structure = read_uploaded_model(bytes_of(request))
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


class MostWanted(APIView):
    @extend_schema(
        parameters=[_BACKENDS],
        responses={200: {"type": "array", "items": reference(WantedAnswer)}, 400: reference(Error)},
    )
    def get(self, request: Request) -> Response:
        """Each backend's missing ops and faults. Within a `harm`, that which most models meet is first."""
        watchlist = Watchlist()
        answers = [
            wanted_answer(backend.slug, wanted)
            for backend in _chosen_backends(request) or watchlist.backends
            for wanted in most_wanted(watchlist.on(backend))
        ]
        return Response(msgspec.to_builtins(answers))
