"""Finds the forms that an op gets, by trying its input function and its reference."""

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from runners.backends.kernels.guards import LAYOUTS
from runners.backends.kernels.library import Kernel, KernelOp
from runners.cases.values import is_float
from runners.errors import Mistake
from runners.sources.kernels.arguments import KernelArguments
from runners.sources.kernels.example import Example
from runners.sources.kernels.forms import BEYOND_A_BLOCK, Form, plain_forms, small_sizes
from runners.sources.kernels.growth import sizes_for_axis
from runners.sources.kernels.sensitivity import terms_in_each

_ALL_COMBINATIONS = 8  # of choices. With more, each option is still tried
_MOST_COMBINATIONS = 32
_COMBINATIONS_TO_EXPLORE = 64
_TERMS_OF_A_SUM = 200  # among 1,025
_PLAIN_WORD = re.compile(r"[\w.+-]{1,20}", re.ASCII)


def small_forms(op: KernelOp, *, exploring: bool = False) -> list[Form]:
    """Returns a small form for each combination of choices, or if those are many, enough to try each option.

    For `exploring`, many more combinations come on top of those.
    """
    most = _COMBINATIONS_TO_EXPLORE if exploring else _ALL_COMBINATIONS
    forms = list(islice(_forms_by_choice(op, all_combinations=True), most + 1))
    if len(forms) > most:
        of_each_option = list(islice(_forms_by_choice(op, all_combinations=False), _MOST_COMBINATIONS))
        forms = [*of_each_option, *forms] if exploring else of_each_option
    return list({form.choices: form for form in forms}.values())


def conformance_forms(op: KernelOp, small: Form, *, has_views: bool) -> list[Form]:
    """Returns the sizes, layouts and values that conformance tries for one combination of choices."""
    dtype = _usual_dtype(op)
    forms = list(plain_forms(small))
    for axis in range(len(small.sizes)):
        forms += _along_axis(op, dtype, small, axis)
    if has_views:
        forms += _views(op, dtype, small, forms)
    if _takes_zeros(op, dtype, replace(small, twist="zero")):
        forms.append(replace(small, twist="zero"))
    forms += _with_large_integers(op, small)
    if op.empty:
        forms += _empty_forms(op, dtype, small)
    return list(dict.fromkeys(forms))


def check_reference(op: KernelOp, small: Form) -> None:
    """Finds the mistakes of a reference that would otherwise be held against the kernel."""
    dtype = _usual_dtype(op)
    example = Example(op, dtype, small)
    smallest = Example(op, dtype, small.with_side(1))
    if example.returned_count != smallest.returned_count:
        counts = f"{example.returned_count} results, and {smallest.returned_count} for {smallest.arguments}"
        raise example.mistake(f"returned {counts}. Make one array of a list of rows or numbers")
    again = example.results_for({})
    is_alike = again is not None and example.has_shapes_of(again)
    if not is_alike or not all(map(partial(np.allclose, atol=1e-12), example.results, again or ())):
        raise example.mistake(
            "gave other results when it was run again. Draw any random numbers as arguments"
        )


def check_signature(op: KernelOp, dtype: str, small: Form, kernel: Kernel) -> None:
    """Raises Mistake if the kernel does not take the op's arguments.

    A kernel that cannot be called is a mistake in its file, and no failing case.
    """
    arguments = KernelArguments(op, dtype, small).values
    try:
        signature = inspect.signature(kernel.function, follow_wrapped=False)
    except (TypeError, ValueError):  # a native function need not have one
        return
    try:
        signature.bind(*arguments)
    except TypeError as error:
        problem = f"its input function gives {len(arguments)} argument(s), draw.output buffers included"
        raise Mistake(f"{kernel.line}: the kernel does not fit {op.name}: {problem} ({error}).") from None


def _usual_dtype(op: KernelOp) -> str:
    floats = [dtype for dtype in op.dtypes if "float" in dtype]
    return (floats or op.dtypes)[0]


def _forms_by_choice(op: KernelOp, *, all_combinations: bool) -> Iterator[Form]:
    """Walks the tree of choices, in which one may bring another with it. Early options come first."""
    waiting: list[tuple[int, ...]] = [()]
    seen: set[object] = set()
    while waiting:
        picks = min(waiting, key=lambda picks: picks[-1:])
        waiting.remove(picks)
        draw = KernelArguments(op, _usual_dtype(op), Form(picks=picks)).draw
        picks += (0,) * (len(draw.options_seen) - len(picks))
        words = list(map(_word_for, draw.options_seen, picks))
        yield Form(small_sizes(draw.axes_drawn), picks, f"choice={','.join(words)}" if words else "")
        for turn, options in enumerate(draw.options_seen):
            choice = picks[:turn] if all_combinations else (turn, len(options))
            if choice not in seen:
                seen.add(choice)
                waiting += [(*picks[:turn], pick) for pick in range(1, min(len(options), _MOST_COMBINATIONS))]


def _word_for(options: Sequence[Any], pick: int) -> str:
    """Returns the option itself if it makes a plain word of its own, and else its number."""
    words = [str(option) if isinstance(option, int | float | str | None) else "" for option in options]
    index = pick % len(options)
    is_plain = all(map(_PLAIN_WORD.fullmatch, words)) and len(set(words)) == len(words)
    return words[index] if is_plain else f"option{index}"


def _along_axis(op: KernelOp, dtype: str, small: Form, axis: int) -> Iterator[Form]:
    """Yields forms that grow along one axis.

    The last axis gets a long case, and so does any that the op sums over.
    """
    sizes = sizes_for_axis(op, dtype, small, axis)
    for size in sizes[: len(BEYOND_A_BLOCK)]:
        yield small.with_axis(axis, size)
    if len(sizes) < len(BEYOND_A_BLOCK):
        return
    with np.errstate(all="ignore"):
        terms = terms_in_each(Example(op, dtype, small.with_axis(axis, BEYOND_A_BLOCK[-1])))
    is_summed = max(terms) >= _TERMS_OF_A_SUM
    longest = small.with_axis(axis, sizes[-1])
    if is_summed or axis == len(small.sizes) - 1:
        yield longest
    if is_summed:
        yield replace(longest, twist="one-sided")


def _views(op: KernelOp, dtype: str, small: Form, contiguous: Sequence[Form]) -> list[Form]:
    """Returns forms in each layout.

    Each axis spans blocks in turn, since a stride may be forgotten only from one block to the next.
    """
    rank = max((tensor.ndim for tensor in KernelArguments(op, dtype, small).tensors.values()), default=0)
    layouts = [layout for layout, least in LAYOUTS.items() if rank >= least]
    shapes = [small.with_axis(axis, BEYOND_A_BLOCK[1]) for axis in range(len(small.sizes))] or [small]
    if small.sizes:
        longer = small.with_axis(len(small.sizes) - 1, BEYOND_A_BLOCK[2])
        if longer in contiguous:
            shapes[-1] = longer
    with_gaps = [replace(form, layout=layout) for form in shapes for layout in layouts if layout != "offset"]
    return [*with_gaps, replace(shapes[-1], layout="offset")]


def _takes_zeros(op: KernelOp, dtype: str, form: Form) -> bool:
    """True if the form draws a zero, and the op is defined there, as a division is not."""
    try:
        example = Example(op, dtype, form)
    except Mistake:
        return False
    has_zero = any(
        is_float(tensor.dtype) and not tensor.flat[:1].all() for tensor in example.tensors.values()
    )
    return has_zero and all(np.isfinite(result).all() for result in example.results)


def _with_large_integers(op: KernelOp, small: Form) -> list[Form]:
    """Returns one form, if the op leaves its integers' bounds open and its reference takes larger ones."""
    row = small.with_axis(len(small.sizes) - 1, BEYOND_A_BLOCK[0]) if small.sizes else small
    form = replace(row, twist="large-integers")
    try:
        examples = [Example(op, dtype, form) for dtype in op.dtypes if form.applies_to(dtype)]
    except Mistake:
        return []
    return [form] if any(example.arguments.draw.drew_large_integers for example in examples) else []


def _empty_forms(op: KernelOp, dtype: str, small: Form) -> list[Form]:
    """Returns the forms with an empty axis that the reference takes.

    A row's maximum is defined for no rows, and not for empty ones.
    """
    forms = []
    mistakes = []
    for axis in range(len(small.sizes)):
        try:
            forms.append(Example(op, dtype, small.with_axis(axis, 0)).form)
        except Mistake as mistake:
            mistakes.append(mistake)
    if mistakes and not forms:
        raise mistakes[0]
    return forms
