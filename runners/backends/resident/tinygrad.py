"""Repeats a model on tinygrad's device, under its JIT."""

from collections.abc import Callable, Mapping
from typing import Any


def keep_on_device(runner: Any, feeds: Mapping[str, Any], place: str) -> tuple[Callable[[], Any], ...]:
    """Gives `run`, `wait` and `outputs`. `feeds` and the outputs are tinygrad's tensors."""
    from tinygrad import Device, TinyJit  # late: it reads its settings as it loads

    def compute(**given: Any) -> list[Any]:
        return [output.contiguous().realize() for output in runner(given).values()]

    captured = TinyJit(compute)
    latest: list[Any] = []

    def run() -> None:
        latest[:] = captured(**feeds)

    return run, Device[place].synchronize, lambda: latest
