"""The 20 tensor laws: what must hold when a backend's tensor is cloned, written to or asked its size.

Each law returns what it found, and what it should have found.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

TYPES = ("f4", "f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?")


@dataclass(frozen=True)
class LawSubject:
    """One tensor to try the laws on, with the backend's functions for tensors."""

    api: Any
    filled: Any  # an array with one value throughout
    index: tuple[int, ...] | None  # the element to write to. None if the shape is empty
    written: Any  # the value to write there

    def __str__(self) -> str:
        fill = f" filled with {self.filled.flat[0]}" if self.filled.size else ""
        return f"{self.filled.dtype}{list(self.filled.shape)}{fill}"

    def ask(self, question: str, tensor: Any) -> tuple[Any, Any]:
        """Returns the backend's answer to a question about the tensor, and the right answer."""
        shape = self.filled.shape
        if question == "values":
            return self.read(tensor, list(np.ndindex(shape))), self.filled.ravel().tolist()
        answer = getattr(self.api, question)(tensor)
        if question == "dimensions":
            return tuple(answer), shape
        return answer, math.prod(shape)

    def read(self, tensor: Any, indices: list[tuple[int, ...]]) -> list[Any]:
        return [np.asarray(self.api.read(tensor, index)).item() for index in indices]


def _clone_keeps(which: int, question: str, subject: LawSubject) -> tuple[Any, Any]:
    """The law that the first or the second clone of a tensor answers as the original does."""
    original = subject.api.make(subject.filled)
    clones = [subject.api.clone(original), subject.api.clone(original)]
    return subject.ask(question, clones[which])


def _after_write(part: str, subject: LawSubject) -> tuple[Any, Any]:
    """The laws that a write reads back, and changes no other element and no other clone."""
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
    """The law that a question gets the right answer, also after the question `first` was asked."""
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
    **{f"metadata.right-{question}": partial(_after_asking, None, question) for question in _METADATA},
    **{
        f"metadata.asking-length-keeps-{question}": partial(_after_asking, "length", question)
        for question in _METADATA
    },
    **{
        f"metadata.asking-{question}-keeps-values": partial(_after_asking, question, "values")
        for question in _METADATA
    },
}


def subjects(api: Any) -> Iterator[LawSubject]:
    """Yields tensors of every type in several shapes, the same ones in every run."""
    rng = np.random.default_rng(20)
    for dtype in map(np.dtype, TYPES):
        drawn = (tuple(map(int, rng.integers(1, 5, rank))) for rank in (1, 2, 3, 4))
        for shape in ((), (0,), (3, 0), (1,), *drawn):
            if dtype.kind in "iu":
                fill = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, dtype=dtype)
            else:
                fill = dtype.type(rng.normal() if dtype.kind == "f" else rng.integers(2))
            index = tuple(int(rng.integers(size)) for size in shape) if math.prod(shape) else None
            other_value = -fill if dtype.kind == "f" else ~fill
            yield LawSubject(api, np.full(shape, fill), index, other_value)


def breach(law: str, subject: LawSubject) -> str | None:
    """Returns a message that says how the subject breaks the law, or None if the law holds."""
    found, wanted = LAWS[law](subject)
    if isinstance(found, list):
        differences = (pair for pair in zip(found, wanted, strict=True) if pair[0] != pair[1])
        found, wanted = next(differences, (None, None))
    return None if found == wanted else f"A tensor of {subject}: expected {wanted}, got {found}"
