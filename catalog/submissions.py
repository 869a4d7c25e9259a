"""Carries out a form once, however often a double click, a reload or Back sends it.

Django masks the CSRF token anew for every page. So two requests with the same token and the same values
are one form sent twice, and no form needs a field of its own for this.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString

from catalog.formats.checking import fingerprint
from catalog.models import Submission

View = Callable[..., HttpResponse]

_FIRST_ANSWER_UNSEEN_FOR = timedelta(seconds=30)


def page_token(request: HttpRequest) -> str:
    """Returns the random text that only the page with this form holds. A script may send none."""
    return request.POST.get("csrfmiddlewaretoken", "")


@contextmanager
def submission_of(request: HttpRequest) -> Iterator[Submission]:
    """Opens a transaction, for which a repeat of the form waits.

    The submission has an `answer` if the form was carried out before. The block sets one when it has done so.
    """
    with transaction.atomic():
        if not page_token(request):
            yield Submission()
            return
        submission, _ = Submission.objects.get_or_create(digest=_digest(request))
        yield submission
        if submission.answer:
            submission.save()
        # A login changes the CSRF secret, so no form outlives its session.
        expired = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
        Submission.objects.filter(sent_at__lt=expired).delete()
        Submission.objects.filter(pk=submission.pk, answer={}).delete()


def once(view: View) -> View:
    """Decorates a view that redirects when it has written.

    A repeat gets the same redirect, and does nothing.
    """

    @wraps(view)
    def view_once(request: HttpRequest, *arguments: Any, **keywords: Any) -> HttpResponse:
        if request.method != "POST" or not request.user.is_authenticated:
            return view(request, *arguments, **keywords)
        with submission_of(request) as submission:
            if "location" in submission.answer:
                _queue(request, [*_take_messages(request), *_messages_for_repeat(submission)])
                return HttpResponseRedirect(submission.answer["location"])
            response = view(request, *arguments, **keywords)
            if isinstance(response, HttpResponseRedirect):
                said = _take_messages(request)
                _queue(request, said)
                submission.answer = {"location": response.url, "messages": said}
        return response

    return view_once


def _messages_for_repeat(submission: Submission) -> list[tuple[int, str]]:
    """Returns what to tell the sender of a repeat.

    After a double click that is the first answer, which the browser never saw. Later, that answer would
    mislead.
    """
    if timezone.now() - submission.sent_at < _FIRST_ANSWER_UNSEEN_FOR:
        return [
            *submission.answer["messages"],
            (messages.INFO, "This form was sent twice, and carried out once."),
        ]
    when = f"{submission.sent_at:%Y-%m-%d %H:%M} UTC"
    advice = "To do it again, reload the form's page first."
    return [(messages.WARNING, f"Nothing was done: this form was carried out at {when}. {advice}")]


def _take_messages(request: HttpRequest) -> list[tuple[int, str]]:
    """Empties the queue of messages, and returns them as levels and HTML."""
    return [
        (message.level, conditional_escape(message.message)) for message in messages.get_messages(request)
    ]


def _queue(request: HttpRequest, said: list[tuple[int, str]]) -> None:
    """Queues each message once."""
    for level, html in dict.fromkeys((level, html) for level, html in said):
        messages.add_message(request, level, SafeString(html))


def _digest(request: HttpRequest) -> str:
    """Returns a digest of the form's user, address, values and files."""
    files = []
    for _, uploaded in request.FILES.lists():
        for file in uploaded:
            content = hashlib.sha256()
            for chunk in file.chunks():
                content.update(chunk)
            file.seek(0)
            files.append((file.name, content.hexdigest()))
    return fingerprint([request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files])
