"""The route that imports other tools' files."""

import msgspec
from django.core.exceptions import SuspiciousOperation
from django.http.multipartparser import MultiPartParserError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog import imports
from catalog.api.access import require_backend, require_every_backend, token_of
from catalog.api.parsing import bytes_of
from catalog.api.schema import Error, ImportReceipt, reference
from catalog.formats.assembly import Batch, read_options
from catalog.formats.imported import ImportOptions
from catalog.formats.registry import FORMATS
from catalog.uploaded_files import named_contents
from runners.common.json_bytes import BadDocument

_ANY = "auto"
IMPORT_PARAMETERS = [
    OpenApiParameter("format_name", location="path", enum=[_ANY, *FORMATS]),
    *(OpenApiParameter(name, many=name == "pattern") for name in ImportOptions.__struct_fields__),
]


class ImportView(APIView):
    scopes = {"POST": "upload"}
    checks_backends = True

    @extend_schema(
        parameters=IMPORT_PARAMETERS,
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={
            **dict.fromkeys((200, 201), reference(ImportReceipt)),
            **dict.fromkeys((400, 401, 403, 404, 409, 413), reference(Error)),
        },
    )
    def post(self, request: Request, format_name: str) -> Response:
        """Stores a file of another tool's format, or a form of several. Needs the scope `upload`."""
        batch, options = read_import(request, format_name)
        measured = [received.report.backend.slug for received in batch.reports]
        require_backend(request, *batch.declarations, *measured)
        if batch.domains:
            require_every_backend(request)
        stored = imports.store(batch, options, f"token {request.auth}", token_of(request).backends)
        answer = ImportReceipt(
            formats=list(dict.fromkeys(batch.formats)),
            backends=stored.backends,
            domains=stored.domains,
            runs=[receipt.run.pk for receipt in stored.receipts],
            counts=dict(batch.counts),
            unmapped=len(batch.unmapped),
            warnings=stored.warnings,
            overtaken=any(receipt.overtaken for receipt in stored.receipts),
        )
        is_repeat = bool(stored.receipts) and not any(receipt.changed for receipt in stored.receipts)
        return Response(
            msgspec.to_builtins(answer), status.HTTP_200_OK if is_repeat else status.HTTP_201_CREATED
        )


def read_import(request: Request, format_name: str) -> tuple[Batch, ImportOptions]:
    if format_name not in (_ANY, *FORMATS):
        raise NotFound(f"No format is named {format_name}. Use {_ANY}, or one of: {', '.join(FORMATS)}.")
    options = read_options(dict(request.query_params.lists()))
    return imports.read(_files(request), None if format_name == _ANY else format_name, options), options


def _files(request: Request) -> list[tuple[str, bytes]]:
    """Returns the name and content of each file: those of a form, or else the body itself."""
    if not request.content_type.startswith("multipart/form-data"):
        return [("", bytes_of(request))]
    try:
        fields, files = request._request.POST, request._request.FILES
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise BadDocument("body", str(error)) from error
    if fields:
        raise BadDocument(min(fields), "not a file. Parameters go in the address.")
    return named_contents(files)
