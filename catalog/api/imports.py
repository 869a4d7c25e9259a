import msgspec
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog import imports
from catalog.api.parsing import bytes_of
from catalog.api.schema import Error, ImportReceipt, reference
from catalog.formats.checking import check_domain, check_slug
from catalog.formats.imported import ImportOptions
from catalog.formats.registry import READERS


class ImportView(APIView):
    scopes = {"POST": "upload"}

    @extend_schema(
        parameters=[
            OpenApiParameter("format_name", location="path", enum=list(READERS)),
            OpenApiParameter("backend", description="The column. Default: made from the file."),
            OpenApiParameter("domain", description="Default: the format's own."),
            OpenApiParameter("version", description="The backend's version, in place of the file's."),
        ],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={
            201: reference(ImportReceipt),
            **dict.fromkeys((400, 401, 403, 404, 409, 413), reference(Error)),
        },
    )
    def post(self, request: Request, format_name: str) -> Response:
        """Stores a file of another tool's format, plain or gzipped. Needs the scope `upload`."""
        if format_name not in READERS:
            raise NotFound(f"No format is named {format_name}. Use one of: {', '.join(READERS)}.")
        options = ImportOptions(
            *(request.query_params.get(name) or None for name in ("backend", "domain", "version"))
        )
        if options.backend:
            check_slug("backend", options.backend)
        if options.domain:
            check_domain("domain", options.domain)
        imported = READERS[format_name](bytes_of(request), options)
        warnings = imports.store(imported, f"token {request.auth}")
        receipt = ImportReceipt(
            list(imported.declarations), list(imported.domains), [], imported.counts, warnings
        )
        return Response(msgspec.to_builtins(receipt), status.HTTP_201_CREATED)
