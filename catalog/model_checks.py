"""From the bytes of a model to the answer, for the page and the route alike."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from django.http import HttpRequest
from rest_framework.exceptions import Throttled

from catalog.queries.filters import Filters
from catalog.queries.listing import shown_backends
from catalog.queries.model_check import check_model
from catalog.queries.model_check.backends import backends_for
from catalog.rates import ModelChecks
from runners.common.json_bytes import MAX_BYTES, BadDocument, TooLarge
from runners.errors import CannotDo
from runners.model_check.documents import ModelAnswer, Structure
from runners.model_check.reading import read_structure

_READERS = threading.BoundedSemaphore(2)  # each may take gigabytes
_WAIT_SECONDS = 20


class ModelTooLarge(TooLarge):
    """The uploaded model is over the limit on a request's size."""

    def __init__(self) -> None:
        super().__init__("Use `opmatrix check MODEL`, which sends only its structure.")


def admit(request: HttpRequest, *, is_known: bool) -> None:
    """Refuses a request that is over the rate or too large. Call it before the body is read."""
    if not is_known:
        ModelChecks().admit(request)
    if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BYTES:
        raise ModelTooLarge


def answer_for(model: bytes, slugs: Sequence[str] = ()) -> ModelAnswer:
    """Checks a model on the backends with these slugs, or else on all that know its domains."""
    structure = read_uploaded_model(model)
    if not slugs:
        return check_model(structure, backends_for(structure))
    backends = {backend.slug: backend for backend in shown_backends(Filters(backends=tuple(slugs)))}
    if unknown := [slug for slug in slugs if slug not in backends]:
        raise BadDocument("backend", f"no backend is named {unknown[0]}.")
    return check_model(structure, [backends[slug] for slug in sorted(backends)])


def read_uploaded_model(model: bytes) -> Structure:
    """Reads a model, when one of the few readers is free."""
    if not _READERS.acquire(timeout=_WAIT_SECONDS):
        raise Throttled(detail="The server is busy with other models. Try again in a minute.")
    try:
        with tempfile.NamedTemporaryFile(prefix="opmatrix-") as file:
            file.write(model)
            file.flush()
            return read_structure(Path(file.name))
    except CannotDo as problem:
        raise BadDocument("model", str(problem)) from None
    finally:
        _READERS.release()
