"""Other backends, which are asked where the references are silent, and before a node is accused."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from runners.cases.case import Verdict
from runners.cases.expected import Expected
from runners.cases.values import Value
from runners.errors import CannotDo
from runners.real_models.closeness import as_another_backend, problem_with
from runners.real_models.in_child import RunRequest
from runners.real_models.pieces import Piece
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox

Ran = list[Value] | Verdict  # the outputs, or why there are none

_USUAL_WITNESSES = ("onnxruntime-cpu", "openvino-cpu", "reference")  # the evaluator is slow, and so last


class WitnessRun(NamedTuple):
    """The outputs that one witness has given."""

    witness: str
    outputs: list[Value]


class Sides(NamedTuple):
    """A witness that gives what is expected, or else one that gives what the examined backend did."""

    with_expected: str | None = None
    with_backend: str | None = None


class Witnesses(ExitStack):
    """Other backends than the examined one, each started when it is first asked."""

    def __init__(
        self, examined: str, limits: Limits, stop: threading.Event, named: str | None = None
    ) -> None:
        """Prepares a sandbox for each.

        The user trusts the `named` one, which is asked first and must start.
        """
        super().__init__()
        self.named = named
        names = [name for name in _USUAL_WITNESSES if name != examined]
        self._sandboxes = {
            name: self.enter_context(Sandbox(Setup(name), limits, stop))
            for name in dict.fromkeys([named, *names] if named else names)
        }

    def start_the_named(self) -> Sandbox | None:
        if self.named is None:
            return None
        self._sandboxes[self.named].start()
        return self._sandboxes[self.named]

    def answers(self, piece: Piece, folder: Path) -> Iterator[WitnessRun]:
        """Yields the outputs of the witnesses that can run the piece.

        Each is asked only when its answer is wanted.
        """
        for witness, ran in self.attempts(piece, folder):
            if not isinstance(ran, Verdict) and len(ran) == len(piece.outputs):
                yield WitnessRun(witness, ran)

    def attempts(self, piece: Piece, folder: Path) -> Iterator[tuple[str, Ran]]:
        """Yields each witness's name with its outputs or its failure. One that cannot start is dropped."""
        for name, sandbox in list(self._sandboxes.items()):
            if _can_start(sandbox):
                yield name, run_piece(sandbox, piece, folder)
            else:
                del self._sandboxes[name]

    def sides(
        self, piece: Piece, folder: Path, expected: Sequence[Expected], actual: Sequence[Value]
    ) -> Sides:
        """Asks the witnesses about a piece whose outputs are not as expected."""
        with_backend = None
        for witness, outputs in self.answers(piece, folder):
            if not problem_with(piece.outputs, expected, outputs):
                return Sides(with_expected=witness)
            if agree(outputs, actual):
                with_backend = with_backend or witness
        return Sides(with_backend=with_backend)


def _can_start(sandbox: Sandbox) -> bool:
    try:
        return sandbox.ready is not None
    except CannotDo:
        return False


def run_piece(sandbox: Sandbox, piece: Piece, folder: Path) -> Ran:
    return sandbox.answer(RunRequest(piece.model, folder, list(piece.inputs.values())))


def agree(left: Sequence[Value], right: Sequence[Value]) -> bool:
    """True if two backends gave the same outputs for one node."""
    return not problem_with([""] * len(left), list(map(as_another_backend, left)), right)
