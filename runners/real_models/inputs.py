"""The values with which a model is run: the user's own, and made-up ones for the rest."""

import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from runners.backends.base import fed_inputs
from runners.cases.values import Array, DType, is_float
from runners.errors import CannotDo

_MOST_ELEMENTS = 2**28  # of a made-up input


@dataclass(frozen=True)
class InputChoice:
    """What the user says of the inputs."""

    file: Path | None = None
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by an input's name
    sizes: Mapping[str, int] = field(default_factory=dict)  # by a dynamic size's name


class Inputs(NamedTuple):
    """The value of each input, and the names of those that were made up."""

    values: dict[str, Array]  # in the model's order
    made_up: list[str]

    @property
    def hint(self) -> str:
        """A remark about the made-up inputs, to show beside an error. Empty if the user gave every input."""
        if not self.made_up:
            return ""
        shapes = ", ".join(f"{name} {list(self.values[name].shape)}" for name in self.made_up)
        return f"This may come from the made-up inputs ({shapes}). Give real ones with --inputs or --shape."


class CannotMakeUp(CannotDo):
    """An input is of a kind that only the user can give."""


def inputs_of(model: ModelProto, choice: InputChoice) -> Inputs:
    """Returns a value for each of the model's inputs. Raises CannotDo if the user's do not fit."""
    infos = {info.name: info for info in fed_inputs(model)}
    stored = _stored(choice.file, list(infos)) if choice.file else {}
    if unknown := (stored.keys() | choice.shapes.keys()) - infos.keys():
        raise CannotDo(f"The model has no input named {min(unknown)}. It has: {', '.join(infos) or 'none'}.")
    if twice := stored.keys() & choice.shapes.keys():
        raise CannotDo(f"{choice.file} has {min(twice)}, so --shape cannot set its shape.")
    shapes = {**choice.shapes, **{name: array.shape for name, array in stored.items()}}
    sizes = _named_sizes(infos, shapes, choice.sizes)
    rng = np.random.default_rng(0)
    values = {}
    for name, info in infos.items():
        if name in stored:
            values[name] = _in_its_type(info, stored[name])
        else:
            values[name] = _made_up(info, shapes.get(name, _usual_shape(info, sizes)), rng)
    return Inputs(values, [name for name in infos if name not in stored])


def _stored(file: Path, names: Sequence[str]) -> dict[str, Array]:
    """Reads the arrays in a NumPy file.

    Arrays that were saved without names are taken in the model's order.
    """
    try:
        loaded = np.load(file)
        arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise CannotDo(f"{file} is not a file of plain arrays, as numpy.savez writes it.") from None
    if not arrays:
        raise CannotDo(f"{file} holds no array.")
    if list(arrays) == [f"arr_{position}" for position in range(len(names))]:
        return dict(zip(names, arrays.values(), strict=True))
    return arrays


def _named_sizes(
    infos: Mapping[str, ValueInfoProto], shapes: Mapping[str, Sequence[int]], asked: Mapping[str, int]
) -> dict[str, int]:
    """Returns the value of each named size. One that an input's shape settles holds for the others too."""
    named = {dim.dim_param for info in infos.values() for dim in info.type.tensor_type.shape.dim} - {""}
    if unknown := asked.keys() - named:
        known = ", ".join(sorted(named)) or "none"
        raise CannotDo(f"No input has a size named {min(unknown)}. They have: {known}.")
    sizes: dict[str, int] = {}
    for name, shape in shapes.items():
        declared = infos[name].type.tensor_type
        if not declared.HasField("shape"):
            continue
        pairs = list(zip(declared.shape.dim, shape, strict=False))
        is_other_size = any(dim.dim_value > 0 and dim.dim_value != size for dim, size in pairs)
        if is_other_size or len(shape) != len(declared.shape.dim):
            wanted = (str(dim.dim_value) if dim.dim_value > 0 else "?" for dim in declared.shape.dim)
            raise CannotDo(f"The input {name} needs the shape [{', '.join(wanted)}], and not {list(shape)}.")
        sizes |= {dim.dim_param: size for dim, size in pairs if dim.dim_param}
    return sizes | dict(asked)


def _usual_shape(info: ValueInfoProto, sizes: Mapping[str, int]) -> list[int]:
    dims = info.type.tensor_type.shape.dim
    return [dim.dim_value if dim.dim_value > 0 else sizes.get(dim.dim_param, 1) for dim in dims]


def _in_its_type(info: ValueInfoProto, array: Array) -> Array:
    """Converts the array to the input's type. Raises CannotDo if that cannot hold its values.

    NumPy saves float64 and int64 unless it is told otherwise.
    """
    if not info.type.tensor_type.elem_type:
        raise CannotDo(f"The input {info.name} is no tensor, so an array cannot stand for it.")
    dtype = _dtype(info)
    is_text = array.dtype.kind in "SU"
    if is_text and dtype.kind == "O":
        return array.astype(str).astype(object)
    if not is_text and dtype.kind != "O" and array.dtype.kind not in "Vc":
        with np.errstate(all="ignore"):
            converted = np.asarray(array, dtype, order="C")
        is_finite_still = is_float(dtype) and np.array_equal(np.isfinite(converted), np.isfinite(array))
        if is_finite_still or np.array_equal(converted, array):
            return converted
    if array.dtype == dtype:
        return array
    raise CannotDo(f"The input {info.name} is of the type {dtype}, which cannot hold its values.")


def _made_up(info: ValueInfoProto, shape: Sequence[int], rng: np.random.Generator) -> Array:
    """Draws values for an input.

    Whole numbers are 0 or 1, which are valid as indices, tokens and flags alike. A mask is all ones.
    """
    if info.type.tensor_type.elem_type in (TensorProto.UNDEFINED, TensorProto.STRING):
        raise CannotMakeUp(f"The input {info.name} is no tensor of numbers, so Opmatrix cannot make one up.")
    if math.prod(shape) > _MOST_ELEMENTS:
        raise CannotDo(f"The input {info.name} would be past the limit of {_MOST_ELEMENTS:,} elements.")
    dtype = _dtype(info)
    low = 1 if "mask" in info.name else 0
    drawn = rng.random(shape) if is_float(dtype) else rng.integers(low, 2, shape)
    return np.asarray(drawn).astype(dtype)


def _dtype(info: ValueInfoProto) -> DType:
    return helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
