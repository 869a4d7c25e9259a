"""Tells whether the matrix can have changed, and remembers answers while it has not."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

from django.db.models import JSONField, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from catalog.formats.checking import fingerprint
from catalog.models import (
    Backend,
    Capability,
    Domain,
    Floor,
    HeldBackType,
    KnownIssue,
    Op,
    OpMention,
    OpVersion,
    SuiteState,
)

T = TypeVar("T")
P = ParamSpec("P")

_PROCESS = secrets.token_hex(8)  # an upgrade changes the answers, and restarts the process


_answers_held: ContextVar[dict[Hashable, Any] | None] = ContextVar("answers_held", default=None)


@contextmanager
def page_batch() -> Iterator[None]:
    """A context for making many pages in a row, in which each `cached_in_page_batch` function runs once."""
    token = _answers_held.set({})
    try:
        yield
    finally:
        _answers_held.reset(token)


def cached_in_page_batch(function: Callable[P, T]) -> Callable[P, T]:
    """Decorates a function so that, within `page_batch`, its results are reused."""

    @wraps(function)
    def held(*arguments: P.args, **keywords: P.kwargs) -> T:
        answers = _answers_held.get()
        if answers is None:
            return function(*arguments, **keywords)
        key = (function, arguments, *keywords.items())
        if key not in answers:
            answers[key] = function(*arguments, **keywords)
        answer: T = answers[key]
        return answer

    return held


@cached_in_page_batch
def matrix_fingerprint() -> str:
    """Returns a cache key that changes whenever the matrix may have.

    It is made of the small tables themselves, so that no writer can forget to announce a change. Results and
    declarations are in it through the digests and ids that those tables hold.
    """
    whole = (Backend, Capability, Domain, Floor, HeldBackType, KnownIssue, SuiteState)
    rows = _rows_of(*whole, Op, OpVersion)
    declared = list(Backend.objects.values_list("declaration__digest", flat=True))
    today = timezone.localdate()  # a known issue may end with the day
    return fingerprint([_PROCESS, today, rows, declared, OpMention.objects.count()])


def catalog_fingerprint() -> str:
    """Returns the part of `matrix_fingerprint` that describes ops.

    It is for answers that are kept backend by backend.
    """
    return fingerprint(_rows_of(Capability, Domain, Op, OpVersion))


def _rows_of(*tables: Any) -> list[list[Any]]:
    """Returns each table's rows, without the long texts."""
    prose = ("description", "documentation", "signature", "types")
    rows = []
    for table in tables:
        columns = [_as_stored(field) for field in table._meta.concrete_fields if field.name not in prose]
        rows.append(list(table.objects.order_by("pk").values_list(*columns)))
    return rows


def _as_stored(field: Any) -> Any:
    """Returns the column to read for a field.

    JSON is read as text, because decoding it would take most of the time.
    """
    return Cast(field.name, TextField()) if isinstance(field, JSONField) else field.attname


class Remembered(Generic[T]):
    """A cache of the last few answers.

    Readers that want the same new one wait for the first, and share it.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[T]]] = OrderedDict()
        self._choosing = threading.Lock()

    def get(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Returns the key's answer, and calls `work_out` only if there is none yet."""
        with self._choosing:
            # Putting the slot back makes it the newest. Its list holds the answer, once there is one.
            working, answer = self._slots.pop(key, (threading.Lock(), []))
            self._slots[key] = working, answer
            if len(self._slots) > self._most:
                self._slots.popitem(last=False)
        with working:
            if not answer:
                answer.append(work_out())
            return answer[0]
