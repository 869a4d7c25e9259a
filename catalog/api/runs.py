"""The routes that upload, list, read and withdraw runs."""

from typing import Any

import django_filters
import msgspec
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog import ingest
from catalog.api.access import require_backend, token_of
from catalog.api.parsing import body_of
from catalog.api.schema import Error, Receipt, reference
from catalog.formats.report import merged_document, read_report
from catalog.models import Run
from runners.documents import Report

takes_report = extend_schema(
    request={"application/json": reference(Report)},
    responses={
        **dict.fromkeys((200, 201), reference(Receipt)),
        **dict.fromkeys((400, 401, 403, 409, 413), reference(Error)),
    },
)


def answer_upload(request: Request, receipt: ingest.UploadReceipt) -> Response:
    run = receipt.run
    answer = Receipt(
        run.pk,
        request.build_absolute_uri(run.get_absolute_url()),
        run.counts,
        receipt.warnings,
        receipt.overtaken,
    )
    return Response(
        msgspec.to_builtins(answer), status.HTTP_201_CREATED if receipt.changed else status.HTTP_200_OK
    )


class RunSerializer(serializers.ModelSerializer[Run]):
    url = serializers.HyperlinkedIdentityField("run", help_text="The run's page.")
    backend = serializers.CharField(source="backend.slug")
    complete = serializers.BooleanField()
    capabilities = serializers.ListField(child=serializers.CharField())
    counts = serializers.DictField(child=serializers.IntegerField())

    class Meta:
        model = Run
        fields = [
            "id",
            "url",
            "backend",
            "backend_version",
            "device",
            "options",
            "libraries",
            "suite",
            "key",
            "revision",
            "branch",
            "base_branch",
            "base_revision",
            "started_at",
            "withdrawn_at",
            "partial",
            "shards",
            "shards_in",
            "complete",
            "counts",
            "driver",
            "capabilities",
            "software",
            "mapped",
        ]


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    backend = django_filters.CharFilter("backend__slug")

    class Meta:
        model = Run
        fields = ["backend", "suite", "key", "branch", "revision"]


class RunList(generics.ListAPIView[Run]):
    """The runs that are not withdrawn, newest first."""

    scopes = {"POST": "upload"}
    checks_backends = True
    queryset = Run.objects.standing().select_related("backend")
    serializer_class = RunSerializer
    filterset_class = RunFilter

    @takes_report
    def post(self, request: Request) -> Response:
        """Stores a report, plain or gzipped. Needs the scope `upload`. A repeat answers 200."""
        received = read_report(body_of(request), timezone.now())
        require_backend(request, received.report.backend.slug)
        return answer_upload(request, ingest.receive(received, str(request.auth), token_of(request).backends))


class RunDetail(generics.RetrieveAPIView[Run]):
    scopes = {"DELETE": "edit"}
    checks_backends = True
    queryset = Run.objects.select_related("backend")
    serializer_class = RunSerializer

    def delete(self, request: Request, **route: Any) -> Response:
        """Withdraws the run: the matrix returns to what it would have been. Needs the scope `edit`."""
        run = self.get_object()
        require_backend(request, run.backend.slug)
        ingest.withdraw(run)
        return Response(status=status.HTTP_204_NO_CONTENT)


class RunReport(APIView):
    @extend_schema(responses={200: reference(Report), 404: reference(Error)})
    def get(self, request: Request, pk: int) -> Response:
        """The run's report, with the highest attempt of each shard merged into one."""
        return Response(merged_document(get_object_or_404(Run, pk=pk).compressed_reports()))


class ReportSchema(APIView):
    @extend_schema(responses={200: {"type": "object"}})
    def get(self, request: Request) -> Response:
        """The report's JSON Schema."""
        return Response(
            {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
        )
