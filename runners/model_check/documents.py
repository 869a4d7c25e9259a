"""What a model needs, and the answer to "will it run?". Free of ONNX, which only a child process loads."""

from typing import Literal, get_args

from msgspec import Struct

MAX_NODES = 500_000
MAX_NESTING = 20  # graphs within graphs
MAX_NEEDS = 5000

ModelVerdict = Literal["blocked", "unknown", "fallback", "risky", "declared", "runs"]
VERDICTS: tuple[ModelVerdict, ...] = get_args(ModelVerdict)  # the first that applies is the model's
MEANINGS: dict[ModelVerdict, str] = {
    "blocked": "a need never passes, or is declared unsupported",
    "unknown": "a need has no evidence",
    "fallback": "a need runs only on another device",
    "risky": "some cases of a need do not pass",
    "declared": "a need is only claimed",
    "runs": "every need was measured and passes",
}
NOT_CHECKED = (
    "Not checked: attribute values, shapes, the weights, memory, "
    "and whether a backend takes the model's own functions, whose bodies are checked in their place."
)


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
    example: str = ""  # a node's name

    @property
    def label(self) -> str:
        return f"{self.op}-{self.version}" if self.version else self.op

    @property
    def types_text(self) -> str:
        if len(self.types) < 2:
            return self.dtype or "unknown type"
        return ", ".join(f"{variable}={dtype or 'unknown'}" for variable, dtype in self.types.items())


class Structure(Struct, frozen=True, kw_only=True, tag=True):
    opsets: dict[str, int]
    ir_version: int
    ir_opset: int  # the opset with which its file format came
    newest_opsets: dict[str, int]  # that the reader knows
    nodes: int
    needs: list[Need]
    fault: str = ""  # why ONNX holds it invalid


class Unreadable(Struct, frozen=True, tag=True):
    cause: str


class Blocker(Struct, frozen=True, kw_only=True):
    """Without an op, it is about the whole model. `url` leads to the evidence."""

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


class ModelContract(Struct, frozen=True, kw_only=True):
    """`determinism` is the weakest class observed, or where nothing was, promised. It goes by op."""

    determinism: str | None
    determinism_ops: list[str]
    determinism_unmeasured: list[str]
    fast_math: dict[str, list[str]]
    emulated: list[str]
    capabilities: list[str]
    beyond_floor: list[str]
    within_floor: bool


class BackendAnswer(Struct, frozen=True, kw_only=True):
    """`blockers` cause the verdict, and `doubts` would cause a milder one once those are gone."""

    verdict: ModelVerdict
    version: str
    blockers: list[Blocker]
    doubts: list[Blocker]
    ways_out: list[str]
    contract: ModelContract


class ModelAnswer(Struct, frozen=True, kw_only=True):
    backends: dict[str, BackendAnswer]
    opsets: dict[str, int]
    nodes: int
    needs: list[Need]
    not_checked: str = NOT_CHECKED
