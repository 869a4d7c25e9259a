"""Queue the schedules' jobs, and take jobs back from silent workers."""

import argparse
from contextlib import suppress

from project.bootstrap import open_database
from runners.common.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds nothing: this command has no flags."""


def execute(arguments: argparse.Namespace) -> None:
    open_database()
    from catalog.models import Schedule
    from project.scheduler import keep_making_rounds

    if not Schedule.objects.exists():
        nightly, _ = Schedule.objects.get_or_create(name="Nightly")
        say(f"Made the schedule {nightly}: every suite on every backend, at {nightly.at:%H:%M} UTC.")
    say("The scheduler is running.")
    with suppress(KeyboardInterrupt):
        keep_making_rounds()
