"""A runtime that computes where NumPy's arrays are."""

from collections.abc import Callable
from typing import Any


def keep_on_device(compute: Callable[[], Any]) -> tuple[Callable[[], Any], ...]:
    """Gives `run`, `wait` and `outputs`. Its device is the host, so nothing needs moving."""
    latest: list[Any] = []

    def run() -> None:
        latest[:] = compute()

    return run, lambda: None, lambda: latest
