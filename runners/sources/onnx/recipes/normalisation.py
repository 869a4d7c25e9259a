"""Ops that scale by statistics."""

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe

_LARGE_EPSILON = 4.0  # one that shows even in bfloat16


@recipe("BatchNormalization")
def batch(draw: RecipeDraw) -> Samples:
    for form, epsilon in (("inference", None), ("epsilon", _LARGE_EPSILON)):
        x, statistics = draw.values((draw.batch, 3, 4, 5)), list(draw.between((4, 3), 0.5, 2))
        named = dict(zip([parameter.name for parameter in draw.schema.inputs[1:]], statistics, strict=True))
        yield Sample(form, [x], epsilon=epsilon, **named)


@recipe("InstanceNormalization", "GroupNormalization")
def by_group(draw: RecipeDraw) -> Samples:
    for form, epsilon in (("image", None), ("epsilon", _LARGE_EPSILON)):
        x, (scale, bias) = draw.values((draw.batch, 4, 3, 7)), draw.between((2, 4), 0.5, 2)
        named = {"B": bias} if draw.has("B") else {"bias": bias, "num_groups": 2}
        yield Sample(form, [x], scale=scale, epsilon=epsilon, **named)


@recipe("LayerNormalization", "RMSNormalization")
def by_row(draw: RecipeDraw) -> Samples:
    for form, inner, epsilon in (("rows", (ROW,), None), ("planes", (3, 5), _LARGE_EPSILON)):
        x, (scale, bias) = draw.values((draw.batch, *inner)), draw.between((2, *inner), 0.5, 2)
        named = {"Scale": scale, "B": bias} if draw.op == "LayerNormalization" else {"scale": scale}
        yield Sample(form, [x], axis=1, epsilon=epsilon, **named)


@recipe("MeanVarianceNormalization")
def mean_and_variance(draw: RecipeDraw) -> Samples:
    yield Sample("channels", [draw.values((draw.batch, 3, 3, 5))], axes=[0, 2, 3])


@recipe("LpNormalization")
def by_norm(draw: RecipeDraw) -> Samples:
    for p in (2, 1):
        yield Sample(f"l{p}", [draw.values((draw.batch, 19))], p=p)


@recipe("LRN")
def local_response(draw: RecipeDraw) -> Samples:
    yield Sample("three", [draw.values((draw.batch, 5, 3, 3))], size=3, alpha=0.75, bias=2.0)
