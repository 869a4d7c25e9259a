"""The command `opmatrix manage prune`."""

from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from catalog.ingest.prune import prune
from catalog.models import Backend

_A_CENTURY = 36_500


class Command(BaseCommand):
    help = "Deletes old runs and jobs, and keeps the matrix and its history."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=int, default=90, help="keep all that is younger; default: 90")
        parser.add_argument("--dry-run", action="store_true", help="only count")

    def handle(self, *arguments: Any, days: int, dry_run: bool, **options: Any) -> None:
        if not 1 <= days <= _A_CENTURY:
            raise CommandError(f"--days goes from 1 to {_A_CENTURY}.")
        before = timezone.now() - timedelta(days=days)
        for backend in Backend.objects.all():
            runs = prune(backend, before, dry_run=dry_run)
            self.stdout.write(f"{backend}: {'would delete' if dry_run else 'deleted'} {runs} run(s).")
