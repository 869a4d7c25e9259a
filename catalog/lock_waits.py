"""How long a write waits for another writer's lock."""

from collections.abc import Callable

from django.contrib.sessions.backends.base import UpdateError
from django.db import Error, connection, transaction

from catalog.outages import outage_behind

_READ_WAIT = {
    "sqlite": "PRAGMA busy_timeout",
    "postgresql": "SELECT setting FROM pg_settings WHERE name = 'lock_timeout'",
}
_SET_WAIT = {"sqlite": "PRAGMA busy_timeout = {:d}", "postgresql": "SET lock_timeout = {:d}"}
_NO_WAIT = 1  # milliseconds. To PostgreSQL, 0 means for ever


def set_lock_wait(milliseconds: int) -> None:
    """Sets the longest wait for this thread's connection, until it closes."""
    with connection.cursor() as cursor:
        cursor.execute(_SET_WAIT[connection.vendor].format(milliseconds))


def write_if_free(write: Callable[[], None]) -> None:
    """Makes a write, or drops it if it would have to wait or cannot be made.

    It is for a write that a read makes in passing.
    """
    with connection.cursor() as cursor:
        cursor.execute(_READ_WAIT[connection.vendor])
        usual_wait = int(cursor.fetchone()[0])
    set_lock_wait(_NO_WAIT)
    try:
        with transaction.atomic():
            write()
    except UpdateError:  # a session's, which may also have ended meanwhile
        pass
    except Error as error:
        if not outage_behind(error):
            raise
    finally:
        set_lock_wait(usual_wait)
