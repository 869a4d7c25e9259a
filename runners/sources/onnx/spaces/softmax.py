"""Softmax and its kin, and the losses that are built on it."""

import numpy as np

from runners.sources.onnx.spaces.reductions import lane_shape
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space


@space("Softmax", "LogSoftmax", specials=("large values", "values far from zero", "infinities"))
@space("Hardmax", specials=("ties", "negative values", "the type's limits"))
def softmax(pick: OpPicker) -> Arguments:
    shape = pick.shape("input", (2, 1, 3, 4, 5))
    axis = pick.axis(len(shape), optional=len(shape) > 1 or pick.version >= 13)
    usual_axis = -1 if pick.version >= 13 else 1
    along = (usual_axis if axis is None else axis) % len(shape)
    if along < len(shape) - 1:
        pick.note("an axis before the last")
    scores = pick.tensor("input", lane_shape(pick, shape, [along]))
    if pick.special == "infinities":  # as a mask leaves them
        scores[scores == np.inf] = -np.inf
    if pick.special == "values far from zero" and pick.flag("below zero"):
        np.negative(scores, out=scores)
    return Arguments(scores, axis=axis)


@space("NegativeLogLikelihoodLoss")
@space("SoftmaxCrossEntropyLoss", specials=("large values", "values far from zero"))
def loss(pick: OpPicker) -> Arguments:
    batch, classes = pick.size("batch", most=9), pick.size("classes", most=33)
    sizes = [pick.size(f"size {axis}", most=3) for axis in range(pick.choice("further axes", range(4)))]
    if sizes:
        pick.note("further axes")
    labels = pick.indices(
        "target" if pick.has("target") else "labels", (batch, *sizes), classes, negative=False
    )
    ignored = {
        "none": None,
        "first class": 0,
        "last class": classes - 1,
        "beyond": classes,
        "-1": -1,
        "-100": -100,
    }
    ignore_index = ignored[pick.choice("ignore_index", ignored)]
    if ignore_index is not None:
        labels[pick.rng("ignored").random(labels.shape) < 0.3] = ignore_index
    has_logarithms = pick.op == "SoftmaxCrossEntropyLoss" and pick.flag("log_prob")
    return Arguments(
        pick.tensor("scores", (batch, classes, *sizes)),
        labels,
        pick.tensor("weights", (classes,), 0.25, 2, plain=True) if pick.flag("weights") else None,
        outputs=2 if has_logarithms else 1,
        ignore_index=ignore_index,
        reduction=pick.optional("reduction", ["none", "sum", "mean"]),
    )
