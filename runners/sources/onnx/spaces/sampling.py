"""GridSample and AffineGrid."""

import math

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.sampling import grid_modes_in
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.spaces.window_axes import pick_batch, pick_sizes, pick_spatial_rank
from runners.sources.onnx.tensor_picker import Shape

# The step between coordinates, and the largest. Coarse steps often hit a pixel's centre or a tie exactly.
_GRIDS = {
    "inside": (1 / 8, 0.5),
    "to the border": (1 / 8, 1),
    "corners": (1, 1),
    "any inside": (1e-4, 1),
    "outside": (1 / 8, 2),
    "any outside": (1e-4, 1.5),
    "far outside": (1 / 4, 9),
}


@space("GridSample", specials=("large values", "negative values"))
def grid_sample(pick: OpPicker) -> Arguments:
    rank = pick_spatial_rank(pick, [2, 3], rarely=[1, 4]) if pick.version >= 20 else 2
    batch, channels = pick_batch(pick), pick.size("channels", most=9 if rank < 3 else 2)
    sizes = [pick.choice(f"size {axis}", [2, 3, 4, 5, 8], "free") for axis in range(rank)]
    if pick.flag("one pixel", "rare"):
        sizes[-1] = 1
        pick.note("an axis of one pixel")
    points = pick_sizes(pick, [1] * (rank - 1) + [4], 4 * batch * channels, "grid")
    shape = (batch, channels, *sizes)
    return Arguments(
        pick.tensor("X", shape) if pick.is_float else pick.tensor("X", shape, -100, 100),
        _pick_grid(pick, (batch, *points, rank)),
        mode="nearest" if pick.dtype.kind == "b" else pick.optional("mode", grid_modes_in(pick.version)),
        padding_mode=pick.optional("padding_mode", ["zeros", "border", "reflection"]),
        align_corners=pick.optional("align_corners", [0, 1]),
    )


def _pick_grid(pick: OpPicker, shape: Shape) -> Array:
    step, largest = _GRIDS[pick.choice("grid", _GRIDS)]
    if largest > 1:
        pick.note("a grid outside the image")
    usual = pick.dtype if pick.dtype in pick.types_of("grid") else np.dtype(np.float32)
    dtype = pick.choice("grid type", dict.fromkeys([usual, *pick.types_of("grid")]), "rare")
    if dtype != usual:
        pick.note("a grid of another type")
    steps = math.floor(largest / step)
    grid = pick.rng("grid").integers(-steps, steps, shape, endpoint=True) * step
    return np.asarray(grid, np.float32).astype(dtype)


@space("AffineGrid", specials=("zeros", "large values"))
def affine_grid(pick: OpPicker) -> Arguments:
    rank, batch = pick_spatial_rank(pick, [2, 3]), pick_batch(pick)
    align_corners = pick.optional("align_corners", [0, 1])
    sizes = pick_sizes(pick, [2 if align_corners else 1] * rank, batch * rank)
    if min(sizes) == 1:
        pick.note("an axis of one pixel")
    theta = pick.tensor("theta", (batch, rank, rank + 1))
    return Arguments(theta, size=[batch, pick.size("channels"), *sizes], align_corners=align_corners)
