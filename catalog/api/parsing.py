"""Request bodies may be gzipped, and are read whatever their headers say: curl's defaults must work."""

from typing import IO, Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from runners.common.json_bytes import MAX_BYTES, BadDocument, TooLarge, parse_json, unzipped


def bytes_of(request: Request) -> bytes:
    """Returns the request's body, unzipped."""
    if request.content_type.startswith("multipart/"):
        raise BadDocument("body", "a form, where the file itself was expected. With curl, use --data-binary.")
    if request.stream is None:
        # Some servers, gunicorn among them, hand Django a chunked body as an empty one.
        raise BadDocument("body", "empty.")
    # Django's own limit does not apply to whoever reads the stream.
    body = request.stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise TooLarge
    return unzipped(body)


def body_of(request: Request) -> dict[str, Any]:
    """Returns the request's body, parsed as JSON."""
    return parse_json(bytes_of(request))


def is_on(request: Request, name: str) -> bool:
    """Reads a query parameter that is a switch, and off unless it is given."""
    asked = request.query_params.get(name, "0").lower()
    if asked not in ("0", "1", "false", "true"):
        raise BadDocument(name, "use 1 or 0.")
    return asked in ("1", "true")


class AnyBodyAsJson(BaseParser):
    """Parses a body of any content type as JSON, for DRF's generic views."""

    media_type = "*/*"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        # One byte past the limit is enough for `unzipped` to refuse the body.
        return parse_json(unzipped(stream.read(MAX_BYTES + 1)))


class WhateverIsAccepted(DefaultContentNegotiation):
    """Ignores the Accept header, for a view whose answer is a file, and whose errors are JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
