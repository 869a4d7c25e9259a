"""Small codes, packed into words and blocks."""

import math
from typing import NamedTuple

import numpy as np

from runners.cases.values import Array, DType
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.references.call import Call, require, require_reference
from runners.sources.onnx.references.registry import Outputs, reference

BLOCK_ELEMENTS = 32
# The layouts of the other formats are in a document that onnx does not install.
BLOCK_BYTES = {"gguf:q8_0": 34, "gguf:q4_0": 18}


class Grouping(NamedTuple):
    """How codes are packed.

    Each `size` codes are the digits of one number in base `radix`, the least significant first.
    """

    radix: int
    size: int

    @property
    def width(self) -> int:
        """The bits that a group takes."""
        return int(self.radix**self.size - 1).bit_length()

    @property
    def place_values(self) -> Array:
        return np.array([self.radix**place for place in range(self.size)], np.int64)

    def groups(self, count: int) -> int:
        """Returns the number of groups that `count` codes fill."""
        return math.ceil(count / self.size)

    def words(self, count: int, storage: DType) -> int:
        """Returns the number of words that `count` codes take."""
        return math.ceil(self.groups(count) * self.width / (8 * storage.itemsize))


def packed(codes: Array, grouping: Grouping, storage: DType) -> Array:
    """Packs the codes along their last axis into words of the type `storage`."""
    *rows, count = codes.shape
    groups = grouping.groups(count)
    digits = _padded(codes, groups * grouping.size).reshape(*rows, groups, grouping.size)
    numbers = digits @ grouping.place_values
    bits = (numbers[..., None] >> np.arange(grouping.width) & 1).astype(np.uint8)
    stream = bits.reshape(*rows, groups * grouping.width)
    stream = _padded(stream, grouping.words(count, storage) * 8 * storage.itemsize)
    return np.ascontiguousarray(np.packbits(stream, axis=-1, bitorder="little")).view(storage)


def _padded(rows: Array, length: int) -> Array:
    return np.pad(rows, [*[(0, 0)] * (rows.ndim - 1), (0, length - rows.shape[-1])])


def _grouping(call: Call) -> Grouping:
    bits = call.get("bits")
    if bits is not None:
        require(call.get("radix") is None and call.get("group_size") is None, "It has bits and a radix.")
    grouping = Grouping(call["radix"], call["group_size"]) if bits is None else Grouping(2**bits, 1)
    require(2 <= grouping.radix <= 256 and grouping.size > 0, "The radix or the group size is out of range.")
    require(grouping.radix**grouping.size < 2**63, "A group does not fit an int64.")
    return grouping


@reference("Pack")
def pack(call: Call) -> Outputs:
    (codes,) = call.inputs
    grouping = _grouping(call)
    axis = call.axis(call["axis"], codes.ndim)
    require(int(codes.max(initial=0)) < grouping.radix, "A code is out of range.")
    words = packed(np.moveaxis(codes, axis, -1), grouping, call.type_named("output_type", codes.dtype))
    return [np.moveaxis(words, -1, axis)]


@reference("Unpack")
def unpack(call: Call) -> Outputs:
    given, given_count = call.inputs
    grouping = _grouping(call)
    require(not given_count.ndim and given_count >= 0, "The count must be a scalar, and not negative.")
    axis, count = call.axis(call["axis"], given.ndim), int(given_count)
    require(given.shape[axis] == grouping.words(count, given.dtype), "The words do not fit the count.")
    words = np.ascontiguousarray(np.moveaxis(given, axis, -1))
    groups = grouping.groups(count)
    rows = words.shape[:-1]
    stream = np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")
    bits = stream[..., : groups * grouping.width].reshape(*rows, groups, grouping.width)
    numbers = bits @ (1 << np.arange(grouping.width))
    require(np.all(numbers < grouping.radix**grouping.size), "A group is out of range.")
    digits = numbers[..., None] // grouping.place_values % grouping.radix
    codes = digits.reshape(*rows, groups * grouping.size)[..., :count]
    return [np.moveaxis(codes, -1, axis).astype(np.uint8)]


@reference("DequantizePacked")
def dequantise_blocks(call: Call) -> Outputs:
    (payload,) = call.inputs
    layout = call["format"]
    shape = call.integers("shape")
    require_reference(layout in BLOCK_BYTES, layout)
    require(shape and min(shape) >= 0 and shape[-1] % BLOCK_ELEMENTS == 0, "A row must be whole blocks.")
    count = math.prod(shape) // BLOCK_ELEMENTS
    require(payload.shape == (count * BLOCK_BYTES[layout],), "The payload does not fit the shape.")
    blocks = payload.reshape(count, BLOCK_BYTES[layout])
    scales = blocks[:, :2].copy().view(np.float16)
    stored = blocks[:, 2:]
    if layout == "gguf:q8_0":
        codes = stored.view(np.int8)
    else:
        codes = np.hstack([stored & 15, stored >> 4]).astype(np.int8) - 8
    y = scales.astype(np.float32) * codes
    return [Accuracy(call.type_named("output_dtype", y.dtype)).exact(y.reshape(shape))]
