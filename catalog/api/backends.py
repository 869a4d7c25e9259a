"""A backend's routes: its declaration, its floor and its support page."""

import msgspec
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog import ingest
from catalog.api.access import require_backend, token_of
from catalog.api.parsing import WhateverIsAccepted, body_of
from catalog.api.schema import Error, FloorAnswer, FloorName, reference
from catalog.formats.checking import check_slug
from catalog.formats.declaration import read_declaration, stored_document
from catalog.models import Backend
from catalog.publishing.support_markdown import support_as_markdown
from catalog.queries.claims import Claims
from catalog.queries.floors import extensions_of, floor_named, floor_reports
from catalog.queries.support_tables import NoSuchDomain, support_tables
from runners.documents import Declaration


def _backend(slug: str) -> Backend:
    backend = Backend.objects.filter(slug=slug).first()
    if backend is None:
        raise NotFound(f"No backend is named {slug}.")
    return backend


class DeclarationView(APIView):
    scopes = {"PUT": "upload"}
    checks_backends = True

    @extend_schema(
        parameters=[
            OpenApiParameter("id", int, description="An earlier one, as the backend's page lists them.")
        ],
        responses={200: reference(Declaration), 404: reference(Error)},
    )
    def get(self, request: Request, slug: str) -> Response:
        """The declaration in force, as it was sent."""
        wanted = request.query_params.get("id")
        keys = [
            key
            for key in _backend(slug).declarations.values_list("pk", flat=True)
            if wanted in (None, str(key))
        ]
        if not keys:
            raise NotFound(f"{slug} has no such declaration." if wanted else f"{slug} has no declaration.")
        return Response(stored_document(bytes(_backend(slug).declarations.get(pk=keys[0]).document)))

    @extend_schema(
        parameters=[
            OpenApiParameter("branch", description="From another than the default, it is only checked."),
            OpenApiParameter("base_branch", description="From a pull request, it is only checked."),
            OpenApiParameter(
                "is_repository_default",
                description="With 1, `branch` counts as the default, unless the backend has one set.",
            ),
        ],
        request={"application/json": reference(Declaration)},
        responses={200: reference(Declaration), **dict.fromkeys((400, 401, 403), reference(Error))},
    )
    def put(self, request: Request, slug: str) -> Response:
        """Makes it the declaration in force, and answers it with `warnings`. Needs the scope `upload`."""
        check_slug("slug", slug)
        require_backend(request, slug)
        received = read_declaration(body_of(request))
        document = stored_document(received.compressed)
        branch, base_branch = (request.query_params.get(name, "") for name in ("branch", "base_branch"))
        is_default = request.query_params.get("is_repository_default") == "1"
        if not ingest.is_from_default_branch(slug, branch, base_branch, is_repository_default=is_default):
            warning = (
                "Checked and not stored, because this is not the default branch. If it is, set it as the "
                "backend's in the admin, or send the declaration with the branch main."
            )
            return Response({**document, "warnings": [warning], "stored": False})
        warnings = ingest.declare(slug, received, f"token {request.auth}", token_of(request).backends)
        return Response({**document, "warnings": warnings})


class SupportAsMarkdown(APIView):
    content_negotiation_class = WhateverIsAccepted

    @extend_schema(
        parameters=[OpenApiParameter("domain", description="Default: all that it has results or claims in.")],
        responses={(200, "text/markdown"): str, 404: reference(Error)},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        """Each op's types, opsets and limits, as a page for a repository's docs."""
        backend = _backend(slug)
        try:
            tables = support_tables(backend, request.query_params.get("domain", ""))
        except NoSuchDomain as problem:
            raise NotFound(str(problem)) from None
        return HttpResponse(support_as_markdown(backend, tables), "text/markdown; charset=utf-8")


class FloorView(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("floor", description="[DOMAIN/]NAME[@VERSION]. Default: the built-in one.")
        ],
        responses={200: reference(FloorAnswer), **dict.fromkeys((400, 404), reference(Error))},
    )
    def get(self, request: Request, slug: str) -> Response:
        """Which of a floor's ops the backend's atomic opset lacks, and which have no passing case."""
        backend, floor = _backend(slug), floor_named(request.query_params.get("floor", ""))
        claims = Claims([backend])
        (report,) = floor_reports([backend], [floor], claims)[backend.pk]
        answer = FloorAnswer(
            domain=report.atomic.domain if report.atomic else None,
            version=report.atomic.version if report.atomic else None,
            missing=list(report.standing.missing),
            unverified=list(report.standing.unverified),
            extensions=extensions_of(backend, [report], claims),
            floor=FloorName(floor.domain.name, floor.name, floor.version),
            held=report.held,
        )
        return Response(msgspec.to_builtins(answer))
