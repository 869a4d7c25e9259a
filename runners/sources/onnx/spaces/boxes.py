"""NonMaxSuppression, which drops boxes that overlap one with a higher score."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.spaces.moving import INT64_MAX
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space

_SCORE_STEP = 2**-7


@space("NonMaxSuppression")
def suppress_boxes(pick: OpPicker) -> Arguments:
    batches, classes = pick.size("batches", most=3), pick.size("classes", most=3)
    count = 0 if pick.flag("no boxes", "rare") else pick.size("boxes", least=2, most=65)
    if not count:
        pick.note("no boxes")
    is_centred = pick.optional("center_point_box", [1, 0])
    ranks = np.argsort(pick.rng("scores").random((batches, classes, count)), axis=-1)
    scores = (ranks + 1) * _SCORE_STEP
    middle = (count // 2 + 0.5) * _SCORE_STEP  # between two scores
    if pick.flag("negative scores"):
        scores, middle = scores - 1, middle - 1
        pick.note("negative scores")
    thresholds = {"middle": middle, "below all": -2, "above all": 2}
    score_threshold = thresholds.get(pick.optional("score_threshold", thresholds) or "")
    if pick.flag("score at the threshold", "rare"):
        score_threshold = middle + _SCORE_STEP / 2
        pick.note("a score equal to the threshold")
        pick.unconfirmed()  # the text removes only lower scores, but no implementation keeps this one
    most = pick.choice("max_output_boxes_per_class", [100, 1, 2, 2**31 - 1, INT64_MAX, 0, None])
    iou_threshold = pick.optional("iou_threshold", [0.3, 0.5, 0.7, 0, 1])
    boxes = _boxes(pick, (batches, count, 2), is_centred=bool(is_centred))
    shape = pick.choice("shape of the limits", [(), (1,)], "free")

    def limit(value: float | None, dtype: type) -> Array | None:
        return None if value is None else np.full(shape, value, dtype)

    return Arguments(
        boxes.astype(np.float32),
        scores.astype(np.float32),
        center_point_box=is_centred,
        max_output_boxes_per_class=limit(most, np.int64),
        iou_threshold=limit(iou_threshold, np.float32),
        score_threshold=limit(score_threshold, np.float32),
    )


def _boxes(pick: OpPicker, shape: tuple[int, int, int], *, is_centred: bool) -> Array:
    """Draws boxes on a small grid, so that many touch or overlap, and every area is exact."""
    rng = pick.rng("boxes")
    low, sides = rng.integers(0, 4, shape).astype(np.float64), rng.integers(1, 5, shape).astype(np.float64)
    oddities = [
        "a box without area",
        "identical boxes",
        "an overlap of exactly one half",
        "negative coordinates",
    ]
    oddity = pick.choice("oddity", [None, *oddities, "boxes within the unit square"], "rare")
    if oddity:
        pick.note(oddity)
    match oddity:
        case "a box without area":
            sides[:, :1, 0] = 0
        case "identical boxes":
            low[:], sides[:] = 1, 2
        case "an overlap of exactly one half":
            low[:], sides[:] = 0, 2
            sides[:, ::2, 0] = 1
        case "negative coordinates":
            low -= 5
        case "boxes within the unit square":
            low, sides = low / 8, sides / 8
    if is_centred:
        return np.concatenate([low + sides / 2, sides], axis=-1)
    is_flipped = np.zeros(shape, bool)
    if pick.flag("flipped corners"):
        is_flipped = rng.random(shape) < 0.5
        pick.note("flipped corners")
    high = low + sides
    return np.concatenate([np.where(is_flipped, high, low), np.where(is_flipped, low, high)], axis=-1)
