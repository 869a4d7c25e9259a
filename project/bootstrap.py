"""Starts Django. The imports are late so that commands which only measure do not wait for it."""

import fcntl
import os
from collections.abc import Sequence

from runners.common.home import home_folder
from runners.errors import CannotDo

SETTINGS = "project.settings"
_MIGRATION_LOCK = int.from_bytes(b"opmatrix")


def manage(words: Sequence[str]) -> None:
    """Runs a Django management command. The first word is the program's name."""
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    execute_from_command_line(list(words))


def open_database(*, migrate: bool = True) -> None:
    """Sets Django up, and brings the database to the current schema."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import OperationalError, connection

    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS  # the shell may be set up for another project
    try:
        django.setup()
        if migrate:
            _migrate_under_lock()
        else:
            connection.ensure_connection()
    except (OperationalError, ImproperlyConfigured) as error:
        raise CannotDo(f"Cannot open the database: {error}") from error


def _migrate_under_lock() -> None:
    """Migrates under a lock, because the web server and the scheduler may start at the same moment."""
    from django.core.management import call_command
    from django.db import connection

    with (home_folder() / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connection.ensure_connection()  # of two that turn a new SQLite file to WAL at once, one fails
        if connection.vendor == "postgresql":
            connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        call_command("migrate", verbosity=0, interactive=False)
        connection.close()  # which frees PostgreSQL's lock
