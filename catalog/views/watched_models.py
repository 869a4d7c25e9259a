"""The page Models, one backend's most wanted, and one model's full answer."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from rest_framework.exceptions import Throttled

from catalog.editing.watched_models import MAX_WATCHED_MODELS, RELEASE
from catalog.model_checks import admit
from catalog.models import Backend, WatchedModel
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.filters import Filters
from catalog.queries.model_check import check_model
from catalog.queries.model_check.backends import backends_for
from catalog.queries.watched.watchlist import Watchlist, backends_named
from catalog.rules.most_wanted import HARMS, Harm, ModelStanding, WantedWork, most_wanted
from catalog.views.errors import refusal
from catalog.views.filtered import with_filters
from catalog.views.model_answer import answer_context
from runners.model_check.documents import MEANINGS, VERDICTS, ModelVerdict, Structure

_TOP = 3  # of each ranking, on the page of all backends
_PATIENCE_SECONDS = 1.5  # then the page shows the backends that are done, and reloads for the rest


class _Ranking(NamedTuple):
    """One backend's most wanted fixes, for one kind of harm."""

    harm: Harm
    heading: str
    shown: list[WantedWork]
    left_out: int


class _Summary(NamedTuple):
    """How all the models stand on one backend."""

    backend: Backend
    counts: list[tuple[ModelVerdict, int]]
    rankings: list[_Ranking]


@with_filters
def models_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    """Shows each model's verdict on each backend.

    With `backend`, it shows only those columns, and their whole rankings.
    """
    activity = activity_fingerprint(pending_jobs())
    watchlist = Watchlist()
    backends = backends_named(filters.backends) or watchlist.backends
    standings = _standings_in_time(watchlist, backends)
    awaited = [backend for backend in backends if backend not in standings]
    most = None if filters.backends else _TOP
    context = {
        "activity": "unfinished" if awaited else activity,  # so that a page that updates itself asks again
        "backends": backends,
        "awaited": awaited,
        "all_backends": watchlist.backends,
        "chosen": filters.backends,
        "rows": [
            (model, [(backend, standings.get(backend, {}).get(model.name)) for backend in backends])
            for model in watchlist.models
        ],
        "summaries": [_summary(backend, by_name, most) for backend, by_name in standings.items()],
        "meanings": list(reversed(MEANINGS.items())),
        "release": RELEASE,
        "is_public": not settings.REQUIRE_LOGIN,
        "most_models": MAX_WATCHED_MODELS,
    }
    response = render(request, "opmatrix/models.html", context)
    if awaited:
        # Without the address, a browser that is at an anchor would only scroll to it again.
        response["Refresh"] = f"0; url={request.get_full_path()}"
    return response


def _standings_in_time(
    watchlist: Watchlist, backends: Sequence[Backend]
) -> dict[Backend, dict[str, ModelStanding]]:
    """Judges the backends that are ready, and as many others as the time allows, one at the least."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    standings = {}
    is_late = False
    for backend in backends:
        if watchlist.is_ready(backend):
            standings[backend] = watchlist.on(backend)
        elif not is_late:
            standings[backend] = watchlist.on(backend)
            is_late = time.monotonic() >= deadline
    return standings


def _summary(backend: Backend, standings: Mapping[str, ModelStanding], most: int | None) -> _Summary:
    counts = Counter(standing.verdict for standing in standings.values())
    rankings = []
    for harm, group in groupby(most_wanted(standings), key=lambda wanted: wanted.harm):
        ranked = list(group)
        shown = ranked[:most]
        rankings.append(_Ranking(harm, HARMS[harm], shown, len(ranked) - len(shown)))
    best_first = [(verdict, counts[verdict]) for verdict in reversed(VERDICTS) if counts[verdict]]
    return _Summary(backend, best_first, rankings)


@with_filters
def watched_model_page(request: HttpRequest, filters: Filters, name: str) -> HttpResponse:
    watched = get_object_or_404(WatchedModel, name=name)
    try:
        admit(request, is_known=request.user.is_authenticated)
    except Throttled as limit:
        return refusal(request, "Too many requests", str(limit.detail), 429)
    context: dict[str, Any] = {"watched": watched, "chosen": filters.backends, "release": RELEASE}
    if watched.structure:
        context |= _answer(watched.structure, backends_named(filters.backends))
    return render(request, "opmatrix/watched_model.html", context)


def _answer(structure: Structure, chosen: list[Backend]) -> dict[str, Any]:
    backends = backends_for(structure)
    answer = check_model(structure, chosen or backends)
    return {"all_backends": backends, **answer_context(answer)}
