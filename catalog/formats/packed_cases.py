"""A suite's cases as columns of numbers, which load far sooner than as many rows of a table."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from runners.documents import Narrowing, Result, is_reference, narrowing_of, passes_in_part

_NUMBER = np.dtype("<i8")


class Kind(NamedTuple):
    """What the rules ask of a case, apart from its op. The fields are those of `rules.cases.Cases`."""

    outcome: str
    version: int | None
    opset: int | None
    dtype: str
    types: tuple[tuple[str, str], ...]
    reason: str
    computed_as: str
    inputs_changed: bool | None
    narrowing: Narrowing
    constants: tuple[str, ...]
    lowered: bool
    needs: tuple[str, ...]
    # What was packed without these has none of either.
    passes_in_part: bool = False
    is_reference: bool = False


# An op's id, the id of the partial run that the cases are from or else 0, and their kind.
Group = tuple[int, int, Kind]


class Unpacked(NamedTuple):
    """A suite's counts, as they are read back."""

    kinds: list[Kind]
    rows: NDArray[np.int64]  # each is an op's id, a partial run's id, an index into `kinds`, and a count

    def counts(self) -> dict[Group, int]:
        return {(op, run, self.kinds[kind]): count for op, run, kind, count in self.rows.tolist()}


def kind_of(result: Result) -> Kind:
    return Kind(
        result.outcome,
        result.version,
        result.opset,
        result.dtype or "",
        # No rule asks a pass for its other types, and they would multiply the kinds.
        () if result.outcome == "pass" else tuple(sorted(result.types.items())),
        result.reason or "",
        result.computed_as if result.computed_as and result.computed_as != result.dtype else "",
        result.inputs_changed,
        narrowing_of(result.outcome, result.message or "", result.features),
        result.constants,
        result.lowered,
        result.needs if result.lowered else (),
        passes_in_part(result.outcome, result.message or ""),
        is_reference(result.outcome, result.message or ""),
    )


def pack(counts: Mapping[Group, int]) -> bytes:
    kinds: dict[Kind, int] = {}
    rows = [
        (op, run, kinds.setdefault(kind, len(kinds)), count)
        for (op, run, kind), count in counts.items()
        if count
    ]
    columns = np.array(rows, _NUMBER).T.tobytes()  # column by column, which compresses better
    return zlib.compress(msgspec.msgpack.encode((list(kinds), columns)), level=1)


def unpack(packed: bytes) -> Unpacked:
    kinds, columns = msgspec.msgpack.decode(zlib.decompress(packed), type=tuple[list[Kind], bytes])
    return Unpacked(kinds, np.frombuffer(columns, _NUMBER).reshape(4, -1).T)
