"""A team's own kernel, called again and again on the same arguments."""

from collections.abc import Callable
from typing import Any


def keep_on_device(
    place: Callable[[], Any], arrays: Any, *, writes_inputs: bool
) -> tuple[Callable[[], Any], ...]:
    """Gives `run`, `wait` and `outputs`. `place` puts the arguments on the device, and gives a PlacedCall."""
    placed = place()

    def outputs() -> Any:
        if not writes_inputs:
            return placed.outputs()
        # Each timed run has worked on what the one before it wrote, so only a fresh one can be checked.
        fresh = place()
        fresh.run()
        return fresh.outputs()

    return placed.run, arrays.wait, outputs
