"""The child's part: runs one program several times, and sends back each distinct result."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from runners.cases.backend import Loader, narrow_floats_of
from runners.cases.trial import Work
from runners.cases.values import Value, has_same_bits
from runners.checks.running import emulation, load, plain_copy, watched_run


@dataclass(frozen=True)
class Repeats:
    """What one process saw in its runs of a program."""

    results: dict[bytes, list[Value]]  # by their bits' digest
    change: str | None  # to an input
    fastest: float  # seconds
    computed_as: str | None
    narrow_floats: tuple[str, ...]  # the backend's


@dataclass(frozen=True)
class RepeatRequest:
    """Asks a child to load a program once, and run it several times."""

    work: Work
    dtype: str | None
    repeats: int

    def execute(self, backend: Loader) -> Repeats:
        loaded = load(backend, self.work.program)
        results: dict[bytes, list[Value]] = {}
        first_change = None
        seconds = []
        last_new: list[Value] | None = None
        for _ in range(self.repeats):
            started = time.perf_counter()
            outputs, change = watched_run(loaded, self.work)
            seconds.append(time.perf_counter() - started)
            first_change = first_change or change
            if last_new is None or not _is_same(last_new, outputs):  # far quicker than a copy and a digest
                last_new = list(map(plain_copy, outputs))
                results.setdefault(_digest(last_new), last_new)
        computed_as = emulation(loaded, self.dtype)
        return Repeats(results, first_change, min(seconds), computed_as, narrow_floats_of(backend))


def _is_same(kept: Any, output: Any) -> bool:
    """True if the backend's output has the bits of one that was kept."""
    if isinstance(kept, list):
        is_as_long = isinstance(output, list | tuple) and len(output) == len(kept)
        return is_as_long and all(map(_is_same, kept, output))
    return isinstance(output, np.ndarray) and has_same_bits(kept, output)


def _digest(value: Any) -> bytes:
    if isinstance(value, list | tuple):
        return hashlib.sha256(b"".join(map(_digest, value))).digest()
    array = np.asarray(value)
    return hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).digest()
