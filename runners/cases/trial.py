"""What a source makes of a case: a program, its inputs, and what must come out."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from runners.cases.case import Case, Verdict
from runners.cases.comparison import compare
from runners.cases.expected import Expected, specimen
from runners.cases.values import Array, Value

InputChange = Callable[[int, Array], Array]  # gets a float input's position, and its values


class Work(NamedTuple):
    """A trial without its answers, which is all that a backend gets."""

    program: Any
    inputs: list[Value]
    input_names: Sequence[str]


@dataclass(frozen=True)
class Trial:
    """A program, its inputs and its expected outputs.

    A source's subclass says what it knows of its kind of program. Checks never look inside one.
    """

    program: Any
    inputs: list[Value]
    expected: Sequence[Expected]
    confirmed: bool = True  # whether a second implementation has given the expected values
    threads: int | None = None  # with which it was tried
    repeats: int = 1

    @property
    def input_names(self) -> Sequence[str]:
        return [str(index) for index in range(len(self.inputs))]

    @property
    def work(self) -> Work:
        return Work(self.program, self.inputs, self.input_names)

    @property
    def watches_inputs(self) -> bool:
        """True if it is a failure to change an input."""
        return True

    @property
    def decoy(self) -> list[Value] | None:
        """Other inputs to run first, so that a backend which keeps its first result is found out."""
        return None

    @property
    def bytes_moved(self) -> int:
        """The bytes that a run reads and writes."""
        return sum(np.asarray(value).nbytes for value in (*self.inputs, *map(specimen, self.expected)))

    def elements(self, asked_for: int) -> int:
        """Returns its size for a report. That is the size asked for, unless it is far from that."""
        return asked_for

    @property
    def flops(self) -> int | None:
        """The floating-point operations of a product, whose work is not its bytes. None for other ops."""
        return None

    @property
    def timed_runs_count(self) -> bool:
        """True if a wrong result in a timed run counts against the backend.

        It does not where our way to keep tensors on the device may be the cause.
        """
        return False

    @property
    def may_multiply_matrices(self) -> bool:
        return True

    @property
    def is_quick_to_evaluate(self) -> bool:
        return False

    def evaluate(self, change: InputChange) -> list[Any] | None:
        """Returns the outputs for changed inputs, if the source can compute them here."""
        return None

    def expected_if_narrowed(self) -> Sequence[Expected]:
        """Returns the expectations by which to count errors in a narrower type's last place."""
        return self.expected

    def verdict(self, outputs: Sequence[Any], change: str | None) -> Verdict:
        """Judges the outputs. `change` says how the backend changed an input, if it did."""
        problem, ulps = compare(self.expected, outputs)
        return self.verdict_of(problem, change, ulps)

    def verdict_of(self, problem: str | None, change: str | None, ulps: float | None = None) -> Verdict:
        """Turns what is wrong with the outputs, and any change to an input, into a verdict."""
        if problem and not (change or self.confirmed):
            doubt = "Not counted, because no second implementation has confirmed what Opmatrix expects."
            return Verdict("skipped", f"{doubt} {problem}", ulps=ulps)
        message = "\n".join(filter(None, (change, problem)))
        return Verdict("fail" if message else "pass", message, ulps=ulps, inputs_changed=bool(change))


class Scalable(Protocol):
    """A case in one version of its op, which can be made at any size."""

    def trial(self, size: int) -> Trial:
        """Returns a trial with about `size` elements in its largest tensor, or raises CaseEnded."""

    def as_tried(self, case: Case, trial: Trial) -> Case:
        """Returns the case with that trial as its payload, and with the trial's version and types."""


def trial_of(case: Case) -> Trial:
    """Returns the trial of a case that has it as its payload."""
    trial: Trial = pickle.loads(case.payload)
    return trial
