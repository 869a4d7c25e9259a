"""ETag and If-Match, by which a write says what its sender last saw."""

from rest_framework.request import Request
from rest_framework.response import Response

from catalog.editing.contracts import Author


def tagged(body: object, etag: str) -> Response:
    return Response(body, headers={"ETag": f'"{etag}"'})


def etags_seen(request: Request) -> list[str] | None:
    """Returns the ETags in If-Match, or None if any will do.

    Weak ones count, because compressing an answer weakens its tag.
    """
    header = request.headers.get("If-Match", "*").strip()
    if header == "*":
        return None
    return [etag.strip().removeprefix("W/").strip('"') for etag in header.split(",")]


def author_of(request: Request) -> Author:
    return Author(f"token {request.auth}", "API")
