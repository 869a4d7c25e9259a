"""Ops that draw random numbers. Their tensors are large, since a distribution shows only in many draws."""

import numpy as np

from runners.cases.values import DType
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_DRAWS = 2048


def _shape(pick: OpPicker) -> Shape:
    few = pick.choice("few draws", [None, (), (1,), (0, 3)], "rare")
    if few is not None:
        pick.note("one draw or none")
        return few
    return pick.choice("shape", [(_DRAWS,), (33, 65), (3, 1, 7, 5, 19)], "free")


def _seed(pick: OpPicker) -> float | None:
    return pick.optional("seed", [1, 0, -2.5, 1e10], "free")


def _output_type(pick: OpPicker, *, optional: bool = True) -> DType | None:
    types = pick.types_of("output")
    return pick.choice("dtype", [None, *types] if optional else types)


@space("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def continuous(pick: OpPicker) -> Arguments:
    shape = _shape(pick)
    if "Uniform" in pick.op:
        low, high = pick.choice("range", [(None, None), (None, 4), (-1, None), (-8, -2), (-1000, 1000)])
        named = {"low": low, "high": high, "seed": _seed(pick)}
    else:
        mean, scale = pick.choice("moments", [(None, None), (None, 0.125), (-1, None), (50, 100)])
        named = {"mean": mean, "scale": scale, "seed": _seed(pick)}
    if pick.op.endswith("Like"):
        return Arguments(
            np.zeros(shape, pick.dtype), dtype=_output_type(pick, optional=pick.is_float), **named
        )
    is_default = pick.dtype == np.float32 and not pick.flag("dtype", "free")
    return Arguments(shape=shape, dtype=None if is_default else pick.dtype, **named)


@space("Bernoulli")
def bernoulli(pick: OpPicker) -> Arguments:
    shape = _shape(pick)
    chances = pick.choice("chances", [(0.5,), (0.25,), (0,), (1,), (0.5, 1)], "free")
    if chances != (0.5,):
        pick.note("chances other than a half")
    x = pick.array(pick.rng("input").choice(chances, shape))
    return Arguments(x, dtype=_output_type(pick), seed=_seed(pick))


@space("Multinomial")
def multinomial(pick: OpPicker) -> Arguments:
    if pick.version >= 22:
        pick.unconfirmed()
    samples = pick.optional("sample_size", [_DRAWS, 3])
    rows = pick.size("rows", most=3) * _DRAWS // (samples or 1)
    logits = pick.rng("input").integers(-2, 3, pick.choice("classes", [3, 1, 2, 17], "free")).astype(float)
    kind = pick.choice("logits", ["usual", "far above zero", "far below zero", "minus infinity"])
    if kind == "minus infinity":
        logits[:-1:2] = -np.inf
        pick.note("logits of minus infinity")
    elif kind != "usual":
        logits += 120 if kind == "far above zero" else -120  # where exp overflows or underflows float32
        pick.note(f"logits {kind}")
    x = pick.array(np.tile(logits, (rows, 1)))
    return Arguments(x, sample_size=samples, dtype=_output_type(pick), seed=_seed(pick))
