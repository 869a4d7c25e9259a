"""Decides whether tensors are right, and names the worst element when they are not."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from runners.backends.torch_calls.calls import TorchCall, fetched, is_inexact, name_of, widened
from runners.backends.torch_calls.running import Tensors

DRAWS = 192  # calls of a random op


class Spec(NamedTuple):
    """The shape and the type that an output must have."""

    shape: torch.Size
    dtype: torch.dtype | None  # None where the CPU refuses the call, and so cannot tell


def wrong_spec(specs: Sequence[Spec], outputs: Tensors) -> str | None:
    """Says what is wrong with the outputs' count, types or shapes, if anything."""
    if len(outputs) != len(specs):
        return f"Expected {len(specs)} output(s), got {len(outputs)}"
    for position, (spec, output) in enumerate(zip(specs, outputs, strict=True)):
        if spec.dtype and output.dtype != spec.dtype:
            return f"Output {position}: expected type {name_of(spec.dtype)}, got {name_of(output.dtype)}"
        if output.shape != spec.shape:
            return f"Output {position}: expected shape {list(spec.shape)}, got {list(output.shape)}"
    return None


def wrong_values(expected: Tensors, allowed: Tensors, outputs: Tensors) -> str | None:
    """Describes the worst element of the first wrong output, if there is one.

    `allowed` says how far each element may be off.
    """
    for position, (want, reach, got) in enumerate(zip(expected, allowed, outputs, strict=True)):
        is_wrong = wrong_elements(want, reach, got)
        if is_wrong.any():
            apart = (got.to(torch.complex128) - want.to(torch.complex128)).abs().nan_to_num(math.inf)
            worst = torch.where(is_wrong, apart - reach, -math.inf).argmax()
            index = [int(place) for place in torch.unravel_index(worst, want.shape)] if want.ndim else []
            where = f"Output {position} at {index}" if index else f"Output {position}"
            values = f"expected {_element(want, index)}, got {_element(got, index)}"
            return f"{where}: {values} ({int(is_wrong.sum())} of {want.numel()} elements differ)"
    return None


def wrong_elements(want: torch.Tensor, reach: torch.Tensor, got: torch.Tensor) -> torch.Tensor:
    """Returns a mask of the elements that are further off than `reach`."""
    if not is_inexact(want.dtype):
        is_wrong = got.to(want.dtype) != want
        return is_wrong & ((got.double() - want.double()).abs() > reach) if reach.any() else is_wrong
    wide = widened(got)
    is_right = (wide - want).abs() <= reach
    if is_right.all():
        return ~is_right
    is_right |= (wide == want) | (wide.isnan() & want.isnan()) | reach.isinf()
    largest = torch.finfo(got.dtype).max if is_inexact(got.dtype) else math.inf
    if want.is_complex() or wide.is_complex():  # an infinite part makes NaN of the other in most formulas
        return ~(is_right | (~wide.isfinite() & ~(want.abs() + reach <= largest)))
    return ~(is_right | (wide.isinf() & (wide.sign() * want + reach > largest)))  # it may overflow


def few_are_wrong(expected: Tensors, allowed: Tensors, outputs: Tensors) -> bool:
    """True if in each output at most a twentieth of the elements are wrong, or two.

    Only then may rounding have crossed a jump that the bounds have missed.
    """
    wrong = map(wrong_elements, expected, allowed, outputs)
    return all(int(marks.sum()) <= max(marks.numel() / 20, 2) for marks in wrong)


def _element(tensor: torch.Tensor, index: list[int]) -> str:
    value = tensor[tuple(index)].item()
    digits = 17 if tensor.dtype in (torch.float64, torch.complex128) else 9
    return f"{value:.{digits}g}" if isinstance(value, float | complex) else str(value)


def changed_inputs(before: TorchCall, after: TorchCall) -> list[int]:
    """Returns the positions of the tensors that the call has written to."""
    pairs = enumerate(zip(before.tensors(), after.tensors(), strict=True))
    return [position for position, (old, new) in pairs if not are_equal(fetched(old), fetched(new))]


def are_equal(first: torch.Tensor, second: torch.Tensor) -> bool:
    """True if the tensors hold the same values. NaN equals NaN. Of floats, the width does not matter."""
    if first.shape != second.shape:
        return False
    is_rare = first.dtype == torch.complex32 or (first.is_floating_point() and first.itemsize == 1)
    if first.dtype != second.dtype or is_rare:  # which `equal` does not take
        first, second = widened(first), widened(second)
    if torch.equal(first, second):
        return True
    first, second = widened(first), widened(second)
    return is_inexact(first.dtype) and bool(((first == second) | (first.isnan() & second.isnan())).all())


def draws_of(draw: Callable[[], Tensors]) -> Tensors:
    """Calls a random op many times. Returns for each output a matrix, with a row of numbers for each call."""
    calls = [[_real_numbers(output) for output in draw()] for _ in range(DRAWS)]
    return [torch.stack(rows) for rows in zip(*calls, strict=True)]


def _real_numbers(tensor: torch.Tensor) -> torch.Tensor:
    wide = widened(tensor).resolve_conj()
    return (torch.view_as_real(wide) if wide.is_complex() else wide.double()).flatten().clone()


def are_below(points: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """Returns, by call, point and element, 1 if the element is at most the point, and else 0."""
    return (draws[:, None, :] <= points[None, :, None]).float()


class Distribution(NamedTuple):
    """For each point, the share of an output's draws that are at most that point."""

    points: torch.Tensor
    shares: torch.Tensor
    margins: torch.Tensor
    most_scatter: torch.Tensor  # of the shares, from call to call
    element_shares: torch.Tensor  # by point and element
    element_margins: torch.Tensor


def wrong_draws(expected: Sequence[Distribution], draws: Tensors) -> str | None:
    """Says how the draws depart from their distribution, if they do."""
    for position, (distribution, drawn) in enumerate(zip(expected, draws, strict=True)):
        if problem := _improbable(distribution, drawn):
            return f"Output {position}: {problem}"
    return None


def _improbable(expected: Distribution, drawn: torch.Tensor) -> str | None:
    for place, below in enumerate(are_below(expected.points, drawn).unbind(dim=1)):
        at_most = f"draws are at most {expected.points[place]:g}"
        share, of_elements = expected.shares[place], expected.element_shares[place]
        if abs(below.mean() - share) > expected.margins[place]:
            return f"{below.mean():.1%} of {drawn.numel():,} {at_most}, where {share:.1%} should be"
        is_off = (below.mean(dim=0) - of_elements).abs() > expected.element_margins[place]
        if is_off.any():
            element = int(is_off.nonzero()[0])
            seen = f"{below[:, element].mean():.1%} of {DRAWS} {at_most}"
            return f"in its element {element}, {seen}, where {of_elements[element]:.1%} should be"
        if below.mean(dim=1).std() > expected.most_scatter[place]:
            return f"the elements of one call are too much alike, over all of {drawn.numel():,} draws"
    return None
