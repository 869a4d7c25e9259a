"""A case in the form that a bug report needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from onnx import ModelProto

from runners.backends.base import Array, Value


@dataclass(frozen=True)
class ModelExhibit:
    model: ModelProto
    inputs: Sequence[Value]
    expected: Sequence[Value]
    allowed: Sequence[Array | float]  # for each output, how far its elements may be off
    shares: Sequence[
        tuple[float, float, float]
    ] = ()  # of random draws: at most this point, so many, give or take
    repeats: int = 1
    threads: int | None = None
    decoy: Sequence[Value] | None = None  # inputs to run first
    signed_zeros: bool = False
    timed: bool = False


@dataclass(frozen=True)
class LawExhibit:
    law: str


Exhibit: TypeAlias = ModelExhibit | LawExhibit
