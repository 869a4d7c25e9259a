from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from catalog import jobs
from catalog.api.parsing import body_of
from catalog.api.schema import Error, reference
from catalog.models import Job, Op
from runners.backends import BACKENDS, runner_of
from runners.documents import SLUG
from runners.suites import DEFAULT_SUITE, SUITES


def _one_of(names: Any, **more: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField(
        list(names), error_messages={"invalid_choice": f"Use one of: {', '.join(names)}."}, **more
    )


class JobRequestSerializer(serializers.Serializer[None]):
    backend = serializers.RegexField(rf"\A{SLUG.pattern}\Z")
    suite = _one_of(SUITES, default=DEFAULT_SUITE)
    ops = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        max_length=1000,
        help_text="Naming ops makes the run partial.",
    )

    def validate_backend(self, slug: str) -> str:
        if not runner_of(slug):
            raise serializers.ValidationError(f"Use one of: {', '.join(BACKENDS)}; or a GPU's column.")
        return slug

    def validate_ops(self, names: list[str]) -> list[str]:
        if unknown := set(names) - set(Op.objects.filter(name__in=names).values_list("name", flat=True)):
            raise serializers.ValidationError(f"Not in the catalog: {', '.join(sorted(unknown))}.")
        return names


class JobSerializer(serializers.ModelSerializer[Job]):
    backend = serializers.CharField(source="backend.slug")
    ops = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Job
        fields = [
            *("id", "state", "run", "backend", "suite", "ops", "error", "worker"),
            *("cases_done", "cases_total", "created_at", "finished_at"),
        ]


class JobFilter(django_filters.FilterSet):  # type: ignore[misc]
    backend = django_filters.CharFilter("backend__slug")

    class Meta:
        model = Job
        fields = ["backend", "suite", "state"]


class JobList(generics.ListAPIView[Job]):
    """The jobs, newest first."""

    scopes = {"POST": "edit"}
    queryset = Job.objects.select_related("backend")
    serializer_class = JobSerializer
    filterset_class = JobFilter

    @extend_schema(
        request=JobRequestSerializer,
        responses={200: JobSerializer, 201: JobSerializer, 400: reference(Error)},
    )
    def post(self, request: Request) -> Response:
        """Queues a job. Needs the scope `edit`. If the same job is already waiting, answers 200 with it."""
        asked = JobRequestSerializer(data=body_of(request))
        asked.is_valid(raise_exception=True)
        job, is_new = jobs.queue(*(asked.validated_data[name] for name in ("backend", "suite", "ops")))
        return Response(JobSerializer(job).data, status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)


class JobDetail(generics.RetrieveAPIView[Job]):
    queryset = Job.objects.select_related("backend")
    serializer_class = JobSerializer
