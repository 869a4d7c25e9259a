"""Shows how far a diagnosis is."""

import time

from runners.common.terminal import ProgressBar, warn

_SECONDS_BETWEEN_LINES = 5


class DiagnosisProgress:
    """A bar for the nodes, and then a line now and then for the search."""

    def __init__(self) -> None:
        self.show_nodes = ProgressBar("Each node alone", unit=" nodes").show
        self._runs = 0
        self._next_line = 0.0

    def count_a_run(self) -> None:
        """Says now and then how many runs the search has made, since its length is not known."""
        self._runs += 1
        if self._runs == 1:
            warn("Running stretches of nodes…")
        elif time.monotonic() > self._next_line:
            warn(f"Running stretches of nodes: {self._runs:,} so far")
        else:
            return
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
