"""Reads a model without its weights.

They are skipped in the file, since protobuf would load them, and stops at 2 GB.
"""

import mmap
from collections.abc import Iterator, Mapping
from pathlib import Path

from runners.errors import CannotDo

_Bytes = bytes | mmap.mmap
_KEPT_BYTES = 1024  # a tensor this small may be a shape or axes, which inference reads
_DEEPEST = 100  # messages within messages, as in protobuf
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5

# From onnx.proto: for each message, the numbers of the fields that may hold a tensor.
_INSIDE: Mapping[str, Mapping[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_LEFT_OUT = {"model": (20,), "tensor": (4, 5, 6, 7, 9, 10, 11)}  # training's graphs, and the values
_DATA_IS_ELSEWHERE = bytes([14 << 3, 1])  # data_location = EXTERNAL

NO_MODEL = "It is not an ONNX model, or it is cut short."


def without_weights(file: Path) -> bytes:
    """Returns the file's bytes, without the values of its large tensors."""
    with file.open("rb") as opened:
        if not file.stat().st_size:
            raise CannotDo("It is empty.")
        with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:11] == b"version htt":
                raise CannotDo("It is a Git LFS pointer, and not the model. Run `git lfs pull`.")
            return _stripped(data, 0, len(data), "model", 0)


def _stripped(data: _Bytes, start: int, end: int, kind: str, depth: int) -> bytes:
    """Copies one protobuf message of this kind, and strips the large messages inside it."""
    if depth > _DEEPEST:
        raise CannotDo("Its graphs are nested too deeply.")
    kept = bytearray()
    for number, field_start, content_start, field_end in _fields(data, start, end):
        inner = _INSIDE.get(kind, {}).get(number)
        if inner and field_end - content_start > _KEPT_BYTES:
            content = _stripped(data, content_start, field_end, inner, depth + 1)
            kept += _as_varint(number << 3 | _SIZED) + _as_varint(len(content)) + content
        elif number not in _LEFT_OUT.get(kind, ()):
            kept += data[field_start:field_end]
    if kind == "tensor":
        kept += _DATA_IS_ELSEWHERE
    return bytes(kept)


def _fields(data: _Bytes, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Yields each field's number, where it starts, where its content starts, and where it ends."""
    while at < end:
        start = at
        tag, at = _varint(data, at, end)
        wire = tag & 7
        if wire == _VARINT:
            size = _varint(data, at, end)[1] - at
        elif wire == _SIZED:
            size, at = _varint(data, at, end)
        else:
            size = {_FIXED64: 8, _FIXED32: 4}.get(wire, end)
        if not tag >> 3 or at + size > end:
            raise CannotDo(NO_MODEL)
        yield tag >> 3, start, at, at + size
        at += size


def _varint(data: _Bytes, at: int, end: int) -> tuple[int, int]:
    """Reads a varint. Returns its value, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at : min(at + 10, end)]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise CannotDo(NO_MODEL)


def _as_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _as_varint(number >> 7)
