"""The routes that list, queue, cancel and retry jobs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import django_filters
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.access import is_allowed, require_backend
from catalog.api.parsing import body_of
from catalog.api.schema import Error, reference
from catalog.ingest import Conflict
from catalog.jobs import queueing
from catalog.models import Job, Op
from catalog.queries.fleet import Fleet
from runners.backends import BACKENDS
from runners.common.json_bytes import BadDocument
from runners.documents import SLUG
from runners.suites import DEFAULT_SUITE

_SLUG = rf"\A{SLUG.pattern}\Z"


class JobRequestSerializer(serializers.Serializer[None]):
    backend = serializers.RegexField(_SLUG)
    suite = serializers.CharField(required=False, help_text="Default: conformance, or a command's first.")
    ops = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=1000, help_text="These make the run partial."
    )

    def validate_ops(self, names: list[str]) -> list[str]:
        if unknown := set(names) - set(Op.objects.filter(name__in=names).values_list("name", flat=True)):
            raise serializers.ValidationError(f"Not in the catalog: {', '.join(sorted(unknown))}.")
        return names


class BatchRequestSerializer(serializers.Serializer[None]):
    backends = serializers.ListField(
        child=serializers.RegexField(_SLUG), max_length=200, help_text="None means all that hosts offer."
    )
    suites = serializers.ListField(child=serializers.CharField(), default=list, help_text="Default: all.")
    failing = serializers.BooleanField(default=False, help_text="Only the ops that fail now.")


class JobSerializer(serializers.ModelSerializer[Job]):
    backend = serializers.CharField(source="backend.slug")
    ops = serializers.ListField(child=serializers.CharField())
    obstacle = serializers.SerializerMethodField(help_text="Why a queued job cannot start.")
    log = serializers.SerializerMethodField(help_text="Its last lines. A command's need a login or a token.")
    out_of_time = serializers.BooleanField(
        read_only=True, help_text="It is `done`, but its run has only `cases_done` of `cases_total` cases."
    )

    class Meta:
        model = Job
        fields = [
            "id",
            "state",
            "run",
            "backend",
            "suite",
            "ops",
            "version",
            "error",
            "worker",
            "obstacle",
            "attempt",
            "origin",
            "cases_done",
            "cases_total",
            "created_at",
            "finished_at",
            "log",
            "retried_as",
            "out_of_time",
        ]

    @cached_property
    def _fleet(self) -> Fleet:
        return Fleet()

    def get_obstacle(self, job: Job) -> str:
        return self._fleet.explained([job])[0].obstacle

    def get_log(self, job: Job) -> str:
        request = self.context["request"]
        return job.log_for(is_known=bool(request.auth or request.user.is_authenticated))


class BatchSerializer(serializers.Serializer[Any]):
    jobs = JobSerializer(many=True)


class JobFilter(django_filters.FilterSet):  # type: ignore[misc]
    backend = django_filters.CharFilter("backend__slug")

    class Meta:
        model = Job
        fields = ["backend", "suite", "state"]


def _validated_body(serializer: type[serializers.Serializer[None]], request: Request) -> Any:
    sent = serializer(data=body_of(request))
    sent.is_valid(raise_exception=True)
    return sent.validated_data


def _suites_of(slug: str, fleet: Fleet, field: str) -> list[str]:
    """Returns the backend's suites. If it has none, refuses the request's `field`."""
    if suites := fleet.suites_of(slug):
        return suites
    raise BadDocument(field, f"use one of: {', '.join(dict.fromkeys([*fleet.slugs, *BACKENDS]))}.")


def job_for(request: Request, key: int) -> Job:
    """Returns the job, if the request's token is for its backend."""
    job = get_object_or_404(Job.objects.select_related("backend").defer("log"), pk=key)
    require_backend(request, job.backend.slug)
    return job


def _status(queued: Sequence[queueing.Queued]) -> int:
    """Returns 201 if any of the jobs is new, and else 200."""
    return status.HTTP_201_CREATED if any(entry.is_new for entry in queued) else status.HTTP_200_OK


def _shown(request: Request, job: Job, code: int = status.HTTP_200_OK) -> Response:
    return Response(JobSerializer(job, context={"request": request}).data, code)


class EditsJobs(APIView):
    scopes = {"POST": "edit"}
    checks_backends = True


class JobList(EditsJobs, generics.ListAPIView[Job]):
    """The jobs, newest first."""

    queryset = Job.objects.select_related("backend")
    serializer_class = JobSerializer
    filterset_class = JobFilter

    @extend_schema(
        request=JobRequestSerializer,
        responses={200: JobSerializer, 201: JobSerializer, 400: reference(Error)},
    )
    def post(self, request: Request) -> Response:
        """Queues a job. Needs the scope `edit`. If the same job is already waiting, answers 200 with it."""
        asked = _validated_body(JobRequestSerializer, request)
        fleet = Fleet()
        slug, ops = asked["backend"], asked["ops"]
        require_backend(request, slug)
        suites = _suites_of(slug, fleet, "backend")
        suite = asked.get("suite", DEFAULT_SUITE if DEFAULT_SUITE in suites else suites[0])
        if suite not in suites:
            raise BadDocument("suite", f"use one of: {', '.join(suites)}.")
        if ops and fleet.is_command(slug, suite):
            raise BadDocument("ops", f"{slug} is a command, which always runs whole.")
        queued = queueing.queue([queueing.JobRequest(slug, suite, ops)], f"the token {request.auth}")
        return _shown(request, queued[0].job, _status(queued))


class JobBatch(EditsJobs):
    @extend_schema(
        request=BatchRequestSerializer,
        responses={200: BatchSerializer, 201: BatchSerializer, 400: reference(Error)},
    )
    def post(self, request: Request) -> Response:
        """Queues each of these suites on each of these backends that has it. Needs the scope `edit`."""
        asked = _validated_body(BatchRequestSerializer, request)
        fleet = Fleet()
        require_backend(request, *asked["backends"])
        for slug in asked["backends"]:
            _suites_of(slug, fleet, "backends")
        if not set(asked["suites"]) <= set(fleet.suites):
            raise BadDocument("suites", f"use any of: {', '.join(fleet.suites)}.")
        job_requests = queueing.requests_for(asked["backends"], asked["suites"], failing=asked["failing"])
        queued = queueing.queue(
            (job_request for job_request in job_requests if is_allowed(request, job_request.slug)),
            f"the token {request.auth}",
        )
        answer = BatchSerializer({"jobs": [entry.job for entry in queued]}, context={"request": request})
        return Response(answer.data, _status(queued))


class JobDetail(generics.RetrieveAPIView[Job]):
    queryset = Job.objects.select_related("backend")
    serializer_class = JobSerializer


class CancelJob(EditsJobs):
    @extend_schema(request=None, responses={200: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Calls the job off, unless it has ended. Needs the scope `edit`."""
        queueing.cancel(Job.objects.filter(pk=job_for(request, pk).pk))
        return _shown(request, Job.objects.get(pk=pk))


class RetryJob(EditsJobs):
    @extend_schema(request=None, responses={200: JobSerializer, 201: JobSerializer, 409: reference(Error)})
    def post(self, request: Request, pk: int) -> Response:
        """Queues a job like this one, which must have ended. Needs the scope `edit`."""
        job = job_for(request, pk)
        queued = queueing.retry([job], f"the token {request.auth}")
        if not queued:
            raise Conflict("state", f"the job is still {job.state}.")
        return _shown(request, queued[0].job, _status(queued))
