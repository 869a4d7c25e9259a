"""NonMaxSuppression, which drops boxes that overlap one with a higher score."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference

_DOUBT = 1e-4  # an overlap this near the threshold may be rounded to either side of it
_GRID, _GRID_END = 0.25, 256  # float32 computes the areas of boxes with such coordinates exactly


@reference("NonMaxSuppression")
def suppress_boxes(call: Call) -> Outputs:
    """Gives the kept boxes by batch, by class and by falling score, as all of ONNX's own tests do."""
    boxes = call["boxes"].astype(np.float64)
    scores = call["scores"]
    batches, _, box_count = scores.shape
    require(boxes.shape == (batches, box_count, 4), "Its boxes do not fit its scores.")
    most = _number(call, "max_output_boxes_per_class", 0)
    threshold = _number(call, "iou_threshold", 0)
    require(most >= 0 and 0 <= threshold <= 1, "A limit is out of range.")
    order = np.argsort(-scores, axis=-1)
    ranked_scores = np.take_along_axis(scores, order, -1)
    is_left = ranked_scores >= _number(call, "score_threshold", -np.inf)
    require(not np.any((np.diff(ranked_scores) == 0) & is_left[..., 1:]), "Two boxes have the same score.")
    ranked_boxes = boxes[np.arange(batches)[:, None, None], order]
    low, high = _corners(ranked_boxes, is_centred=call["center_point_box"])
    is_on_grid = np.all((boxes % _GRID == 0) & (np.abs(boxes) < _GRID_END))
    for rank in range(box_count - 1):
        overlap = _overlap_with_first(low[..., rank:, :], high[..., rank:, :])
        is_compared = is_left[..., rank, None] & is_left[..., rank + 1 :]
        is_exact = (overlap == threshold) & (is_on_grid or threshold == 0)
        is_clear = (np.abs(overlap - threshold) > _DOUBT) | is_exact
        require(np.all(is_clear | ~is_compared), "An overlap is too near the threshold, or has no value.")
        is_left[..., rank + 1 :] &= ~(is_compared & (overlap > threshold))
    is_selected = is_left & (np.cumsum(is_left, axis=-1) <= most)
    batch, box_class, _ = np.nonzero(is_selected)
    return [np.stack([batch, box_class, order[is_selected]], axis=1).astype(np.int64)]


def _number(call: Call, name: str, default: float) -> float:
    """Returns an input that is one number.

    The text asks for a scalar, and ONNX's own tests give a vector of one element.
    """
    value = np.asarray(call.get(name, default))
    require(value.shape in ((), (1,)), f"Its {name} must be one number.")
    return float(value.item())


def _corners(boxes: Array, *, is_centred: bool) -> tuple[Array, Array]:
    """Returns the low and the high corner of each box."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if not is_centred:
        return np.minimum(first, second), np.maximum(first, second)
    require(np.all(second >= 0), "A box has a negative size.")
    return first - second / 2, first + second / 2


def _overlap_with_first(low: Array, high: Array) -> Array:
    """Returns the intersection over union of the first box with each of the others."""
    areas = np.prod(high - low, axis=-1)
    sides = np.minimum(high[..., :1, :], high[..., 1:, :]) - np.maximum(low[..., :1, :], low[..., 1:, :])
    shared = np.prod(np.maximum(sides, 0), axis=-1)
    return np.asarray(shared / (areas[..., :1] + areas[..., 1:] - shared))
