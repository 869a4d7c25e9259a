"""Tells when this core is slowed by others: a sibling hyperthread or virtual machine, or its clock.

Such spells last for seconds and can double a time, while the samples within one agree with each other.
"""

import math
import time

_SLOWED = 1.25  # times the quickest probe
# Seconds of waiting that each case earns, and that can be saved up. A host may never be calm.
_PATIENCE_A_CASE = 0.05
_MOST_PATIENCE = 5


class Host:
    """Knows the quickest that this core has been, and waits within limits for it to be so again."""

    def __init__(self) -> None:
        self._quickest = math.inf
        self._patience: float = _MOST_PATIENCE

    def begin_case(self) -> None:
        self._patience = min(self._patience + _PATIENCE_A_CASE, _MOST_PATIENCE)

    def probe(self) -> float:
        """Times a fixed loop, and returns the best of three, since the op has just emptied the caches."""
        seconds = min(_loop(), _loop(), _loop())
        self._quickest = min(self._quickest, seconds)
        return seconds

    def is_calm(self, probe: float) -> bool:
        return probe <= _SLOWED * self._quickest

    def wait_for_calm(self) -> float:
        """Probes until the core is calm or the patience is used up, and returns the last probe."""
        deadline = time.monotonic() + self._patience
        probe = self.probe()
        while not self.is_calm(probe) and time.monotonic() < deadline:
            probe = self.probe()
        self._patience = max(deadline - time.monotonic(), 0)
        return probe


def _loop() -> float:
    started = time.perf_counter()
    sum(range(2000))
    return time.perf_counter() - started
