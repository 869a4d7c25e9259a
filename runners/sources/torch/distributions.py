"""What the draws of a random op must look like, from many calls of it in the widest types."""

import math

import torch

from runners.backends.torch_calls.comparing import DRAWS, Distribution, draws_of, shares_below
from runners.sources.torch.oracle import Oracle
from runners.sources.torch.precise import in_widest_types

FEWEST_ELEMENTS = 16  # of an output. With fewer, the margins would let almost anything pass

_LEVELS = torch.tensor([0.1, 0.3, 0.5, 0.7, 0.9], dtype=torch.float64)
_STANDARD_ERRORS = 7
_SLACK = 0.03  # of the draws, which rounding may move across a point
_SMALLEST_STEP = 1e-4  # float16 has few values below it


def distributions_of(oracle: Oracle) -> list[Distribution]:
    """One call is one observation, since its elements may depend on each other, as a channel's do."""
    torch.default_generator.manual_seed(0)
    draws = draws_of(lambda: oracle.run_widened(in_widest_types(oracle.call)))
    return [_distribution(drawn, oracle.precision.eps) for drawn in draws]


def _distribution(drawn: torch.Tensor, eps: float) -> Distribution:
    ordered = drawn[drawn.isfinite()].sort().values
    if not ordered.numel():
        return Distribution(ordered, ordered, ordered)
    points = ordered[(_LEVELS * len(ordered)).long()].unique()
    # Many draws may equal a point, and a narrower type rounds them to either side of it.
    step = 4 * eps * points.abs() + _SMALLEST_STEP
    points = torch.cat([points - step, points + step])
    step = torch.cat([step, step]) / 2
    shares = shares_below(points, drawn)
    near = (shares_below(points + step, drawn) - shares_below(points - step, drawn)).mean(dim=0)
    error = shares.std(dim=0) * math.sqrt(2 / DRAWS)  # of the difference between two such means
    return Distribution(points, shares.mean(dim=0), _STANDARD_ERRORS * error + _SLACK + near)
