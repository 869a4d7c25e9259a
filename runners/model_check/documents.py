"""What a model needs, and the answer to "will it run?". Free of ONNX, which only a child process loads."""

from typing import Literal, get_args

from msgspec import Struct

MAX_NODES = 500_000
MAX_NESTING = 20  # graphs within graphs
MAX_NEEDS = 5000
MAX_VARIANTS = 5000  # beyond it, each need is judged as one node with all the features of its nodes

ModelVerdict = Literal["blocked", "unknown", "fallback", "risky", "declared", "runs"]
VERDICTS: tuple[ModelVerdict, ...] = get_args(ModelVerdict)  # the first that applies is the model's
MEANINGS: dict[ModelVerdict, str] = {
    "blocked": "a need does not run, or is declared unsupported",
    "unknown": "a need has no evidence",
    "fallback": "a need runs only on another device",
    "risky": "a need has wrong results, or does not always run",
    "declared": "a need is only claimed",
    "runs": "every need was measured and passes",
}
NOT_CHECKED = (  # the API's released default. A server sends NOT_COVERED in its place
    "Not checked: attribute values, shapes, the weights, memory, "
    "and whether a backend takes the model's own functions, whose bodies are checked in their place."
)
NOT_COVERED = (
    "Not covered: fusions of several nodes, the weights, the inputs, memory, and whether a backend takes "
    "the model's own functions. `opmatrix diagnose MODEL --backend B` tries the whole model."
)


class Variant(Struct, frozen=True, kw_only=True):
    """The nodes of a need that are alike in their attributes, and in what is known of their inputs."""

    features: tuple[str, ...] = ()
    possible: tuple[str, ...] = ()  # further features that only a run could rule out, such as `wide`
    on_host: bool = False
    in_branch: bool = False  # of an If, which may never be taken
    nodes: int = 0


class Need(Struct, frozen=True, kw_only=True):
    """An op in one form. A type of None could not be inferred, and neither can a version without a schema."""

    domain: str
    op: str
    version: int | None
    opset: int
    dtype: str | None
    types: dict[str, str | None] = {}
    constants: tuple[str, ...] = ()
    features: tuple[str, ...] = ()  # that any of its nodes has
    other_dtypes: tuple[str, ...] = ()  # without a schema, any of these may be the one that tables go by
    on_host: bool = False  # all its nodes compute only with constants or sizes, which runtimes do on the CPU
    nodes: int = 0
    example: str = ""  # the name of its first node
    from_sizes: tuple[str, ...] = ()  # inputs that follow from `Shape` or `Size`, and constants
    variants: tuple[Variant, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.op}-{self.version}" if self.version else self.op

    @property
    def types_text(self) -> str:
        if len(self.types) < 2:
            return self.dtype or "unknown type"
        return ", ".join(f"{variable}={dtype or 'unknown'}" for variable, dtype in self.types.items())


class Structure(Struct, frozen=True, kw_only=True, tag=True):
    """What was read from a model: its opsets and its needs."""

    opsets: dict[str, int]
    ir_version: int
    ir_opset: int  # the opset with which its file format came
    newest_opsets: dict[str, int]  # that the reader knows
    nodes: int
    needs: list[Need]
    fault: str = ""  # why ONNX holds it invalid
    faulty_ops: tuple[str, ...] = ()  # of the nodes that ONNX objects to, if its fault lies only in nodes


class Unreadable(Struct, frozen=True, tag=True):
    """Why a model could not be read."""

    cause: str


class DecidingCase(Struct, frozen=True, kw_only=True):
    """A case on which the verdict on a need rests."""

    suite: str
    case: str
    outcome: str
    url: str


class Blocker(Struct, frozen=True, kw_only=True):
    """The verdict on a need, or without an op on the whole model. `url` leads to the evidence."""

    verdict: ModelVerdict
    reason: str
    op: str | None = None
    domain: str | None = None
    version: int | None = None
    dtype: str | None = None
    types: str = ""
    nodes: int = 0
    example: str = ""
    url: str | None = None
    ways_out: list[str] = []
    cases: list[DecidingCase] = []  # those behind `url`, the most telling first


class Measurement(Struct, frozen=True, kw_only=True):
    """A run that may settle the needs without evidence. In `command`, FILE stands for the model."""

    suite: str
    ops: list[str]
    command: str


class ModelContract(Struct, frozen=True, kw_only=True):
    """What a backend promises, or was seen to do, for a model's ops together.

    `determinism` is the weakest class observed, or where nothing was, promised. It goes by op.
    """

    determinism: str | None
    determinism_ops: list[str]
    determinism_unmeasured: list[str]
    fast_math: dict[str, list[str]]
    emulated: list[str]
    capabilities: list[str]
    beyond_floor: list[str]
    within_floor: bool


class BackendAnswer(Struct, frozen=True, kw_only=True):
    """Whether the model runs on one backend.

    `blockers` cause the verdict, and `doubts` would cause a milder one once those are gone. `met` has the
    needs that run.
    """

    verdict: ModelVerdict
    version: str
    blockers: list[Blocker]
    doubts: list[Blocker]
    ways_out: list[str]
    contract: ModelContract
    met: list[Blocker] = []
    to_measure: list[Measurement] = []
    need_fixed_sizes: list[str] = []  # ops that have passed only with constants where the model has sizes


class ModelAnswer(Struct, frozen=True, kw_only=True):
    """Whether the model runs, for each backend."""

    backends: dict[str, BackendAnswer]
    opsets: dict[str, int]
    nodes: int
    needs: list[Need]
    not_checked: str = NOT_CHECKED
