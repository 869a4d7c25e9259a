"""A diagnosis, as `--json` prints it."""

from typing import Literal

from msgspec import Struct

Symptom = Literal["wrong", "refused", "error"]
DiagnosisVerdict = Literal["right", "rounding", "wrong", "refused", "error", "undecided"]
HARMLESS: tuple[DiagnosisVerdict, ...] = ("right", "rounding")
REFERENCES = "Opmatrix's references"  # where expected values come from, unless it is a backend


class Culprit(Struct, frozen=True, kw_only=True):
    """A node, or a fusion of several, that is at fault. A node without a name goes by its first output."""

    kind: Literal["node", "fusion"]
    nodes: list[str]
    ops: list[str]
    detail: str
    symptom: Symptom
    inside: str  # the subgraph or the function, if any
    expected_from: str


class Doubt(Struct, frozen=True, kw_only=True):
    """What nothing could judge. Without nodes, it is about the whole model."""

    nodes: list[str] = []
    ops: list[str] = []
    detail: str


class Divergence(Struct, frozen=True, kw_only=True):
    """How far a value is off. A share is of its largest element, and is null in JSON for another shape."""

    value: str
    node: str = ""
    op: str = ""
    position: int = 0  # of the node, in the order of running
    share: float
    largest: float
    elements: int  # that differ
    size: int
    is_integer: bool  # of whole numbers
    share_against: float | None = None  # from the backend of `--against`
    elements_against: int | None = None
    marks: list[str] = []


class Diagnosis(Struct, frozen=True, kw_only=True):
    """The verdict on a model, with its evidence."""

    verdict: DiagnosisVerdict
    culprits: list[Culprit] = []
    summary: str
    backend: str
    version: str
    against: str | None = None
    expected_from: dict[str, int] = {}  # how many nodes each has judged
    undecided: list[Doubt] = []
    growth: list[Divergence] = []
    outputs: list[Divergence] = []
    notes: list[str] = []
    reproductions: list[str] = []  # their folders
