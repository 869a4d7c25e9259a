"""Request bodies may be gzipped, and are read whatever their headers say: curl's defaults must work."""

from typing import Any

from rest_framework.request import Request

from runners.json_bytes import MAX_BYTES, BadDocument, TooLarge, parse_json, unzipped


def bytes_of(request: Request) -> bytes:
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
    return parse_json(bytes_of(request))
