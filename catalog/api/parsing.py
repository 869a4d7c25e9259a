"""Request bodies are JSON, plain or gzipped, whatever their headers say: curl's defaults must work."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from runners.json_bytes import MAX_BYTES, BadDocument, TooLarge, parse_json, unzipped


class JsonOrGzipParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        if (media_type or "").startswith("multipart/"):
            raise BadDocument(
                "body", "a form, where the file itself was expected. With curl, use --data-binary."
            )
        # Django's own limit does not apply to a parser that reads the stream.
        body = stream.read(MAX_BYTES + 1)
        if len(body) > MAX_BYTES:
            raise TooLarge
        return parse_json(unzipped(body))


class AlwaysJson(DefaultContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        return next(iter(parsers))


def body_of(request: Request) -> dict[str, Any]:
    if request.stream is None:
        # Some servers, gunicorn among them, hand Django a chunked body as an empty one.
        raise BadDocument("body", "empty, where a JSON object was expected.")
    return dict(request.data)
