"""Three Triton kernels. Without a GPU, Triton's interpreter runs them.

TRITON_INTERPRET=1 opmatrix run kernels:examples/triton_kernels.py:fused --strict
"""

import os

import numpy as np
import torch
import triton
import triton.language as tl

import opmatrix

acme = opmatrix.Domain("com.acme.triton")
CONTRACT = {"dtypes": ["float32", "float16"], "determinism": "Deterministic", "side_effect": "Pure"}
BLOCK = 1024


def two_vectors_and_sum(draw):
    shape = draw.shape(1)
    return [draw.tensor(shape), draw.tensor(shape), draw.output(shape)]


def one_matrix(draw):
    return [draw.tensor(draw.shape(2), low=-4, high=4)]


@acme.op(inputs=two_vectors_and_sum, cost_hint="Cheap", **CONTRACT)
def add(x, y):
    return x + y


@acme.op(inputs=one_matrix, cost_hint="Cheap", **CONTRACT)
def row_sum(x):
    return x.sum(-1)


@acme.op(inputs=one_matrix, cost_hint="Medium", **CONTRACT)
def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@triton.jit
def add_kernel(x, y, out, size, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < size
    tl.store(out + places, tl.load(x + places, inside) + tl.load(y + places, inside), inside)


@triton.jit
def row_sum_kernel(x, out, columns, row_stride, column_stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    places = tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + places * column_stride, places < columns, other=0)
    tl.store(out + row, tl.sum(values.to(tl.float32)))


@triton.jit
def softmax_kernel(x, out, columns, row_stride, column_stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    places = tl.arange(0, BLOCK)
    inside = places < columns
    values = tl.load(x + row * row_stride + places * column_stride, inside, other=-float("inf"))
    powers = tl.exp(values.to(tl.float32) - tl.max(values))
    tl.store(out + row * columns + places, powers / tl.sum(powers), inside)


device = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
fused = acme.backend("acme-triton", version="1.0", arrays="torch", device=device)


def launch_by_row(kernel, x, out):
    """Launches one program for each row of x, and returns out."""
    rows, columns = x.shape
    kernel[(rows,)](x, out, columns, *x.stride(), BLOCK=triton.next_power_of_2(columns))
    return out


@fused.kernel("add")
def run_add(x, y, out):
    if not (x.is_contiguous() and y.is_contiguous()):
        raise opmatrix.Unsupported("form", "It takes only contiguous tensors.")
    add_kernel[(triton.cdiv(x.numel(), BLOCK),)](x, y, out, x.numel(), BLOCK=BLOCK)


@fused.kernel("row_sum")
def run_row_sum(x):
    return launch_by_row(row_sum_kernel, x, x.new_empty(len(x)))


@fused.kernel("softmax")
def run_softmax(x):
    return launch_by_row(softmax_kernel, x, torch.empty(x.shape, dtype=x.dtype, device=x.device))
