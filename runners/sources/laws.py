"""The 20 tensor laws. Each returns what it found beside what it must be."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

TYPES = ("f4", "f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?")


@dataclass(frozen=True)
class LawSubject:
    api: Any
    filled: Any  # an array
    index: tuple[int, ...] | None  # none is in range of an empty shape
    written: Any

    def __str__(self) -> str:
        fill = f" filled with {self.filled.flat[0]}" if self.filled.size else ""
        return f"{self.filled.dtype}{list(self.filled.shape)}{fill}"

    def ask(self, question: str, tensor: Any) -> tuple[Any, Any]:
        shape = self.filled.shape
        if question == "values":
            return self.read(tensor, list(np.ndindex(shape))), self.filled.ravel().tolist()
        answer = getattr(self.api, question)(tensor)
        return (tuple(answer), shape) if question == "dimensions" else (answer, math.prod(shape))

    def read(self, tensor: Any, indices: list[tuple[int, ...]]) -> list[Any]:
        return [np.asarray(self.api.read(tensor, index)).item() for index in indices]


def _clone_keeps(which: int, question: str, subject: LawSubject) -> tuple[Any, Any]:
    original = subject.api.make(subject.filled)
    clones = [subject.api.clone(original), subject.api.clone(original)]
    return subject.ask(question, clones[which])


def _after_write(part: str, subject: LawSubject) -> tuple[Any, Any]:
    if subject.index is None:
        return None, None
    original = subject.api.make(subject.filled)
    target, other = subject.api.clone(original), subject.api.clone(original)
    subject.api.write(target, subject.index, subject.written)
    if part == "reads-back":
        return subject.read(target, [subject.index]), [subject.written.item()]
    if part == "keeps-the-other-clone":
        return subject.ask("values", other)
    rest = [index for index in np.ndindex(subject.filled.shape) if index != subject.index]
    return subject.read(target, rest), [subject.filled[index].item() for index in rest]


def _after_asking(first: str | None, question: str, subject: LawSubject) -> tuple[Any, Any]:
    tensor = subject.api.make(subject.filled)
    if first:
        subject.ask(first, tensor)
    return subject.ask(question, tensor)


_METADATA = ("length", "dimensions", "stored_count")
LAWS: dict[str, Callable[[LawSubject], tuple[Any, Any]]] = {
    **{
        f"clone.{name}-keeps-{question}": partial(_clone_keeps, which, question)
        for which, name in enumerate(("first", "second"))
        for question in (*_METADATA, "values")
    },
    **{
        f"write.{part}": partial(_after_write, part)
        for part in ("reads-back", "keeps-the-other-elements", "keeps-the-other-clone")
    },
    **{f"metadata.right-{each}": partial(_after_asking, None, each) for each in _METADATA},
    **{f"metadata.asking-length-keeps-{each}": partial(_after_asking, "length", each) for each in _METADATA},
    **{f"metadata.asking-{each}-keeps-values": partial(_after_asking, each, "values") for each in _METADATA},
}


def subjects(api: Any) -> Iterator[LawSubject]:
    rng = np.random.default_rng(20)
    for dtype in map(np.dtype, TYPES):
        drawn = (tuple(map(int, rng.integers(1, 5, rank))) for rank in (1, 2, 3, 4))
        for shape in ((), (0,), (3, 0), (1,), *drawn):
            if dtype.kind in "iu":
                fill = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, dtype=dtype)
            else:
                fill = dtype.type(rng.normal() if dtype.kind == "f" else rng.integers(2))
            index = tuple(int(rng.integers(size)) for size in shape) if math.prod(shape) else None
            yield LawSubject(api, np.full(shape, fill), index, -fill if dtype.kind == "f" else ~fill)


def breach(law: str, subject: LawSubject) -> str | None:
    found, wanted = LAWS[law](subject)
    if isinstance(found, list):
        found, wanted = next(((a, b) for a, b in zip(found, wanted, strict=True) if a != b), (None, None))
    return None if found == wanted else f"A tensor of {subject}: expected {wanted}, got {found}"
