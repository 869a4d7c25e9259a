"""Starts Django. The imports are late so that commands which only measure do not wait for it."""

import os
from collections.abc import Sequence

from runners.errors import CannotDo

SETTINGS = "project.settings"


def manage(words: Sequence[str]) -> None:
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    execute_from_command_line(list(words))


def open_database() -> None:
    """Sets Django up, and brings the database to the current schema."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import call_command
    from django.db import OperationalError

    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS  # the shell may be set up for another project
    try:
        django.setup()
        call_command("migrate", verbosity=0, interactive=False)
    except (OperationalError, ImproperlyConfigured) as error:
        raise CannotDo(f"Cannot open the database: {error}") from error
