"""A worker's side of the API. A step of a job answers 409 unless that attempt and that token hold the job."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from django.conf import settings
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.access import is_allowed, require_backend, token_of
from catalog.api.imports import IMPORT_PARAMETERS, read_import
from catalog.api.jobs import job_for
from catalog.api.parsing import body_of
from catalog.api.runs import answer_upload, takes_report
from catalog.api.schema import Error, Receipt, reference
from catalog.formats.checking import check_slug, typed, typed_and_printable
from catalog.formats.report import read_report
from catalog.jobs import hosts, leases
from runners.common.json_bytes import BadDocument
from runners.fleet import broker
from runners.fleet.messages import Heartbeat, JobClaim, JobFailure, JobOrder, JobProgress, OutOfTime, Welcome

_View = TypeVar("_View", bound=Callable[..., Response])


def _takes(
    body: type[msgspec.Struct] | None, answer: type[msgspec.Struct] | None = None
) -> Callable[[_View], _View]:
    """Describes a route for OpenAPI: its body, and its answer or else 204."""
    request = {"application/json": reference(body)} if body else None
    success = {200: reference(answer)} if answer else {204: None}
    return extend_schema(request=request, responses={**success, 409: reference(Error)})


def _attempt(request: Request, job: int, attempt: int) -> leases.Attempt:
    """Returns the attempt that the request says it holds."""
    return leases.Attempt(job_for(request, job), attempt, token_of(request))


@extend_schema(tags=["worker"])
class WorkerView(APIView):
    scopes = {"POST": "worker"}
    checks_backends = True


class Beat(WorkerView):
    @_takes(Heartbeat, Welcome)
    def post(self, request: Request) -> Response:
        """Registers a worker and its backends, or says that it is still there."""
        beat = typed_and_printable(body_of(request), Heartbeat)
        for index, offer in enumerate(beat.offers):
            check_slug(f"offers[{index}].slug", offer.slug)
        allowed = [
            offer if is_allowed(request, offer.alias) else msgspec.structs.replace(offer, alias="")
            for offer in beat.offers
            if is_allowed(request, offer.slug)
        ]
        refused = [offer.slug for offer in beat.offers if not is_allowed(request, offer.slug)]
        if not allowed:
            require_backend(request, *refused)
        hosts.hear(msgspec.structs.replace(beat, offers=allowed), token_of(request))
        return Response(msgspec.to_builtins(Welcome(settings.LEASE_SECONDS, broker.kind(), refused)))


class Claim(WorkerView):
    @_takes(JobClaim, JobOrder)
    def post(self, request: Request, job: int) -> Response:
        """Takes a queued job, if the worker offers its backend and that device is free.

        With `oldest_first`, it takes the oldest such job, and names it in the answer's `job`.
        """
        named = job_for(request, job)
        asked = typed_and_printable(body_of(request), JobClaim)
        claim = leases.claim_oldest if asked.oldest_first else leases.claim
        claimed = claim(named, asked.worker, token_of(request))
        which = claimed.pk if asked.oldest_first else None
        first_case = leases.first_case_of(claimed)
        order = JobOrder(claimed.backend.slug, claimed.suite, claimed.ops, claimed.attempt, which, first_case)
        return Response(msgspec.to_builtins(order))


class Progress(WorkerView):
    @_takes(JobProgress)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Says how far the job is, and renews its lease."""
        leases.renew(_attempt(request, job, attempt), typed(body_of(request), JobProgress))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Finish(WorkerView):
    @extend_schema(parameters=[OpenApiParameter("cases_total", int), OpenApiParameter("next_case")])
    @takes_report
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Stores the job's report as `POST runs/` would, and closes the job.

        A job that ran out of time sends a partial report with both parameters: how many cases it
        should have had, and the first that it did not finish.
        """
        held = _attempt(request, job, attempt)
        parameters = request.query_params.dict()
        out_of_time = None
        if parameters.keys() & OutOfTime.__struct_fields__:
            out_of_time = typed_and_printable(parameters, OutOfTime, from_text=True)
        received = read_report(body_of(request), timezone.now())
        return answer_upload(request, leases.finish(held, received, out_of_time))


class FinishByImport(WorkerView):
    @extend_schema(
        parameters=IMPORT_PARAMETERS,
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={**dict.fromkeys((200, 201), reference(Receipt)), 409: reference(Error)},
    )
    def post(self, request: Request, job: int, attempt: int, format_name: str) -> Response:
        """The same for a command's output, which is read as `POST imports/` would."""
        held = _attempt(request, job, attempt)
        batch, _ = read_import(request, format_name)
        if len(batch.reports) != 1 or batch.domains or batch.declarations:
            raise BadDocument("body", "a job's output must hold one run, and no declaration or domain.")
        return answer_upload(request, leases.finish(held, batch.reports[0]))


class Fail(WorkerView):
    @_takes(JobFailure)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Closes a job that could not be done."""
        leases.fail(_attempt(request, job, attempt), typed(body_of(request), JobFailure).error)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Release(WorkerView):
    @_takes(None)
    def post(self, request: Request, job: int, attempt: int) -> Response:
        """Puts the job back in the queue, because the worker is stopping."""
        leases.release(_attempt(request, job, attempt))
        return Response(status=status.HTTP_204_NO_CONTENT)
