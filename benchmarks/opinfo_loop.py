"""A bare loop that makes the calls of `opinfo` in float32, in all five forms, and checks nothing."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from runners.sources.torch.entries import ENTRIES, Entry
from runners.sources.torch.trials import MOST_ELEMENTS


def tensors_of(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def inputs_of(sample: Any) -> list[torch.Tensor]:
    return tensors_of([sample.input, sample.args, sample.kwargs])


def small_samples(info: Any, *, with_gradient: bool) -> list[Any]:
    """Returns the entry's float32 samples, without those that are too large for the suite."""
    samples = info.sample_inputs_func(info, "cpu", torch.float32, with_gradient)
    return [sample for sample in samples if sum(map(torch.numel, inputs_of(sample))) <= MOST_ELEMENTS]


def call_in_forms(entry: Entry) -> None:
    """Calls the op on each sample, in each form that it has. Errors are ignored."""
    info = entry.info
    forms = {form for dtype, form in entry.types_and_forms("cpu") if dtype == "float32"}
    for sample in small_samples(info, with_gradient=False):
        with suppress(Exception):
            call_forward(info, sample, forms)
    if "gradient" in forms:
        for sample in small_samples(info, with_gradient=True):
            with suppress(Exception):
                call_backward(info, sample)


def call_forward(info: Any, sample: Any, forms: Collection[str]) -> None:
    returned = info.op(sample.input, *sample.args, **sample.kwargs)
    if "noncontiguous" in forms:
        spread = sample.noncontiguous()
        info.op(spread.input, *spread.args, **spread.kwargs)
    if "out" in forms:
        out = tree_map_only(torch.Tensor, torch.empty_like, returned)
        info.op(sample.input, *sample.args, **sample.kwargs, out=out)
    if "inplace" in forms and not sample.broadcasts_input:
        info.inplace_variant(sample.input.clone(), *sample.args, **sample.kwargs)


def call_backward(info: Any, sample: Any) -> None:
    returned = info.op(sample.input, *sample.args, **sample.kwargs)
    outputs = [tensor for tensor in tensors_of(returned) if tensor.requires_grad]
    inputs = [tensor for tensor in inputs_of(sample) if tensor.requires_grad]
    torch.autograd.grad(outputs, inputs, list(map(torch.ones_like, outputs)), allow_unused=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for entry in ENTRIES.values():
        with suppress(Exception):  # it has no samples in float32
            call_in_forms(entry)
