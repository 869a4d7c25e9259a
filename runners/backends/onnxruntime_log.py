"""Reads ONNX Runtime's log, which its native code writes straight to standard error."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_STANDARD_ERROR = 2
_FAILURE = re.compile(r"Failed to (?:load library|create \w+ExecutionProvider)[^\n\x1b]*")


@contextmanager
def collecting_load_failures(failures: list[str]) -> Iterator[None]:
    """Adds to `failures` what is logged meanwhile about a provider or a library that does not load."""
    with tempfile.TemporaryFile() as log:
        usual = os.dup(_STANDARD_ERROR)
        os.dup2(log.fileno(), _STANDARD_ERROR)
        try:
            yield
        finally:
            os.dup2(usual, _STANDARD_ERROR)
            os.close(usual)
            log.seek(0)
            failures += _FAILURE.findall(log.read().decode(errors="replace"))
