"""Every error is `{"detail": …}`, with `"field"` where one is at fault."""

from typing import Any

from rest_framework import status
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from catalog.editing.locking import Stale
from catalog.ingest import Conflict
from catalog.jobs.leases import NotYours
from runners.common.json_bytes import BadDocument, TooLarge

_STATUS: dict[type[BadDocument], int] = {
    Conflict: status.HTTP_409_CONFLICT,
    Stale: status.HTTP_412_PRECONDITION_FAILED,
    TooLarge: status.HTTP_413_REQUEST_ENTITY_TOO_LARGE,
}


def answer_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, ValidationError):
        error = _first_fault("", error.detail)
    if isinstance(error, BadDocument):
        code = next(
            (code for kind, code in _STATUS.items() if isinstance(error, kind)), status.HTTP_400_BAD_REQUEST
        )
        return Response({"detail": str(error), "field": error.place}, code)
    if isinstance(error, NotYours):
        return Response(
            {"detail": "This job is not, or no longer, yours to work on."}, status.HTTP_409_CONFLICT
        )
    return exception_handler(error, context)


def _first_fault(place: str, detail: Any) -> BadDocument:
    """Returns the first problem in a serializer's nested errors, with its place."""
    if isinstance(detail, dict):
        key, inner = next(iter(detail.items()))
        inner_place = f"{place}[{key}]" if isinstance(key, int) else f"{place}.{key}".lstrip(".")
        return _first_fault(inner_place, inner)
    return BadDocument(place or "body", " ".join(map(str, detail)))
