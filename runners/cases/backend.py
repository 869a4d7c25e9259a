"""What a check asks of a started backend, whatever kind of program that loads."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from runners.cases.values import Value


class Resident(NamedTuple):
    """A program with its inputs and outputs on the device."""

    run: Callable[[], object]  # it may return before the device has finished
    wait: Callable[[], object]
    outputs: Callable[[], list[Value]]


class Loaded(Protocol):
    """A program that a backend has loaded, ready to run."""

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        """Runs the program once, and returns its outputs.

        What the runtime writes to its input buffers must show in `inputs` afterwards.
        """

    def resident(self, inputs: Sequence[Value]) -> Resident: ...

    def computed_as(self, dtype: str) -> str | None:
        """Returns the type that the runtime shows it computes `dtype` in, if that is another one."""


class Loader(Protocol):
    """A started backend, as a check sees it."""

    def load(self, program: Any, /) -> Loaded: ...


class ReusingLoader(Loader, Protocol):
    """A backend's `reusing_loader`, if it has one: it may reuse what it compiled for another program."""

    has_reused: bool  # for the last program

    def forget(self) -> None:
        """Drops all that it has kept."""


def narrow_floats_of(backend: Loader) -> tuple[str, ...]:
    """Returns the narrower types in which the backend's device or settings may compute float32."""
    return tuple(getattr(backend, "narrow_floats", ()))
