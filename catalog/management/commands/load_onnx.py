"""The command `opmatrix manage load_onnx`."""

from typing import Any

from django.core.management.base import BaseCommand

from catalog.onnx.loader import load_onnx_catalog


class Command(BaseCommand):
    help = "Adds the ops of the installed onnx package to the catalog."

    def handle(self, *arguments: Any, **options: Any) -> None:
        self.stdout.write(f"Added {load_onnx_catalog()} op version(s).")
