"""Ops that scale by statistics."""

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe

_LARGE_EPSILON = 4.0  # one that shows even in bfloat16


@recipe("BatchNormalization")
def batch(g: RecipeDraw) -> Samples:
    for form, epsilon in (("inference", None), ("epsilon", _LARGE_EPSILON)):
        x, statistics = g.values((g.batch, 3, 4, 5)), list(g.between((4, 3), 0.5, 2))
        named = dict(zip([parameter.name for parameter in g.schema.inputs[1:]], statistics, strict=True))
        yield Sample(form, [x], epsilon=epsilon, **named)


@recipe("InstanceNormalization", "GroupNormalization")
def by_group(g: RecipeDraw) -> Samples:
    for form, epsilon in (("image", None), ("epsilon", _LARGE_EPSILON)):
        x, (scale, bias) = g.values((g.batch, 4, 3, 7)), g.between((2, 4), 0.5, 2)
        named = {"B": bias} if g.has("B") else {"bias": bias, "num_groups": 2}
        yield Sample(form, [x], scale=scale, epsilon=epsilon, **named)


@recipe("LayerNormalization", "RMSNormalization")
def by_row(g: RecipeDraw) -> Samples:
    for form, inner, epsilon in (("rows", (ROW,), None), ("planes", (3, 5), _LARGE_EPSILON)):
        x, (scale, bias) = g.values((g.batch, *inner)), g.between((2, *inner), 0.5, 2)
        named = {"Scale": scale, "B": bias} if g.op == "LayerNormalization" else {"scale": scale}
        yield Sample(form, [x], axis=1, epsilon=epsilon, **named)


@recipe("MeanVarianceNormalization")
def mean_and_variance(g: RecipeDraw) -> Samples:
    yield Sample("channels", [g.values((g.batch, 3, 3, 5))], axes=[0, 2, 3])


@recipe("LpNormalization")
def by_norm(g: RecipeDraw) -> Samples:
    for p in (2, 1):
        yield Sample(f"l{p}", [g.values((g.batch, 19))], p=p)


@recipe("LRN")
def local_response(g: RecipeDraw) -> Samples:
    yield Sample("three", [g.values((g.batch, 5, 3, 3))], size=3, alpha=0.75, bias=2.0)
