"""Cases that are alike in all that a rule asks about them."""

from collections.abc import Mapping
from typing import NamedTuple

from catalog.rules.versions import speaks_for_opset, tried_version
from runners.documents import Narrowing

OPSET_REASONS = ("opset", "stamp")  # refusals of the model's opset, and not of the op


class Cases(NamedTuple):
    """One or more cases of one op on one backend."""

    outcome: str
    number: int = 1
    version: int | None = None
    opset: int | None = None
    dtype: str = ""
    types: Mapping[str, str] | None = None
    reason: str = ""
    computed_as: str = ""
    measured_on: str = ""  # the backend's version
    inputs_changed: bool | None = None
    narrowing: Narrowing = ""
    constants: tuple[str, ...] = ()  # the inputs that their models held
    lowered: bool = False
    needs: tuple[str, ...] = ()  # the ops that a lowered case runs
    passes_in_part: bool = False  # they fail or are refused, although some of their samples pass
    is_reference: bool = False  # they are skipped, because they could only be held against themselves
    op_versions: tuple[int, ...] = ()  # all that the op has

    @property
    def is_evidence(self) -> bool:
        """False for cases that say nothing about the op itself."""
        return not self.lowered and self.outcome != "skipped"

    @property
    def op_version(self) -> int | None:
        """The version of the op that they tried, or None if they do not say."""
        return tried_version(self.version, self.opset, self.op_versions)

    def speak_for(self, opset: int) -> bool:
        """True if they are evidence about this opset."""
        return speaks_for_opset(
            opset,
            self.op_versions,
            version=self.version,
            declared_opset=self.opset,
            opset_refused=self.reason in OPSET_REASONS,
        )
