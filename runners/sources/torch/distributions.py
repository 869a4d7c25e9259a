"""What the draws of a random op must look like, from many calls of it in the widest types."""

import math
from collections.abc import Callable

import torch

from runners.backends.torch_calls.comparing import DRAWS, Distribution, are_below, draws_of
from runners.backends.torch_calls.running import Tensors

_LEVELS = torch.tensor([0.1, 0.3, 0.5, 0.7, 0.9], dtype=torch.float64)
_STANDARD_ERRORS = 7
_SLACK = 0.03  # of the draws, which rounding may move across a point
_SMALLEST_STEP = 1e-4  # float16 has few values below it
_FALSE_ALARM = 1e-13  # the chance that one element of a correct op misses at one point


def distributions_of(draw: Callable[[], Tensors], eps: float) -> list[Distribution]:
    """Learns each output's distribution from many calls.

    One call is one observation, since its elements may depend on each other, as a channel's do.
    """
    torch.default_generator.manual_seed(0)
    return [_distribution(drawn, eps) for drawn in draws_of(draw)]


def _distribution(drawn: torch.Tensor, eps: float) -> Distribution:
    ordered = drawn[drawn.isfinite()].sort().values
    points = ordered[(_LEVELS * len(ordered)).long()].unique() if len(ordered) else ordered
    # Many draws may equal a point, and a narrower type rounds them to either side of it.
    step = 4 * eps * points.abs() + _SMALLEST_STEP
    points = torch.cat([points - step, points + step])
    blur = torch.cat([step, step]) / 2
    below = are_below(points, drawn)
    near = are_below(points + blur, drawn) - are_below(points - blur, drawn)
    of_calls = below.mean(dim=2)
    error = of_calls.std(dim=0) * math.sqrt(2 / DRAWS)  # of the difference between two such means
    hoeffding = math.sqrt(math.log(2 / _FALSE_ALARM) / DRAWS)
    # An element's error may be that of far larger ones, and so cross a point from further away.
    wide_blur = 16 * eps * ordered.abs().max() + blur if len(ordered) else blur
    crossing = are_below(points + wide_blur, drawn) - are_below(points - wide_blur, drawn)
    return Distribution(
        points,
        shares=of_calls.mean(dim=0),
        margins=_STANDARD_ERRORS * error + _SLACK + near.mean(dim=(0, 2)),
        most_scatter=3 * of_calls.std(dim=0) + 0.1,
        element_shares=below.mean(dim=0),
        element_margins=hoeffding + crossing.mean(dim=0),
    )
