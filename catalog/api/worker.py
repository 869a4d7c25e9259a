"""A worker's side of a job. Each call answers 409 once the job is no longer that attempt's."""

from typing import Any

import msgspec
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog import jobs
from catalog.api.parsing import body_of
from catalog.api.runs import answer_upload, takes_report
from catalog.api.schema import Error, reference
from catalog.formats.report import read_report
from runners.documents import MAX_RESULTS, JobOrder

_NOTED = {204: None, 409: reference(Error)}


class ClaimSerializer(serializers.Serializer[None]):
    worker = serializers.CharField(max_length=200)


class ProgressSerializer(serializers.Serializer[None]):
    done = serializers.IntegerField(min_value=0, max_value=MAX_RESULTS)
    total = serializers.IntegerField(min_value=0, max_value=MAX_RESULTS)


class JobErrorSerializer(serializers.Serializer[None]):
    error = serializers.CharField()


def _fields(serializer: type[serializers.Serializer[None]], request: Request) -> Any:
    sent = serializer(data=body_of(request))
    sent.is_valid(raise_exception=True)
    return sent.validated_data


@extend_schema(tags=["worker"])
class WorkerView(APIView):
    scopes = {"POST": "worker"}


class Claim(WorkerView):
    @extend_schema(request=ClaimSerializer, responses={200: reference(JobOrder), 409: reference(Error)})
    def post(self, request: Request, job: int) -> Response:
        """Takes a queued job."""
        claimed = jobs.claim(job, **_fields(ClaimSerializer, request))
        return Response(
            msgspec.to_builtins(JobOrder(claimed.backend.slug, claimed.suite, claimed.ops, claimed.attempt))
        )


class Progress(WorkerView):
    @extend_schema(request=ProgressSerializer, responses=_NOTED)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Says how far the job is, and renews its lease."""
        jobs.note_progress(job, attempt, **_fields(ProgressSerializer, request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Finish(WorkerView):
    @takes_report
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Stores the job's report as `POST runs/` would, and closes the job."""
        return answer_upload(
            request, jobs.finish(job, attempt, read_report(body_of(request), timezone.now()))
        )


class Fail(WorkerView):
    @extend_schema(request=JobErrorSerializer, responses=_NOTED)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Closes a job that could not be done."""
        jobs.fail(job, attempt, **_fields(JobErrorSerializer, request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Release(WorkerView):
    @extend_schema(request=None, responses=_NOTED)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Puts the job back in the queue, because the worker is stopping."""
        jobs.release(job, attempt)
        return Response(status=status.HTTP_204_NO_CONTENT)
