"""The command `opmatrix manage rebuild`."""

from typing import Any

from django.core.management.base import BaseCommand

from catalog.ingest import rebuild
from catalog.models import Backend


class Command(BaseCommand):
    help = "Derives the matrix and its history again from the stored reports."

    def handle(self, *arguments: Any, **options: Any) -> None:
        for backend in Backend.objects.all():
            rebuild(backend)
            self.stdout.write(f"Rebuilt {backend}.")
