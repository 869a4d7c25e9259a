"""Each op has a kernel with one planted fault in `planted`, and one without it in `correct`."""

import ctypes
import os
import time

import numpy as np
from numpy.lib.stride_tricks import as_strided

import opmatrix

domain = opmatrix.Domain("test.kernels")
planted = domain.backend("planted", version="0.3")
correct = domain.backend("correct", version="0.3")

spoiled = []


def vector(draw):
    return [draw.tensor(draw.shape(1))]


def matrix(draw):
    return [draw.tensor(draw.shape(2))]


def vector_and_buffer(draw):
    shape = draw.shape(1)
    return [draw.tensor(shape), draw.output(shape)]


def define(name, inputs, reference, wrong, right=None, **options):
    domain.op(name=name, inputs=inputs, **options)(reference)
    planted.kernel(name)(wrong)
    correct.kernel(name)(right or reference)


def row_sum(x):
    return x.sum(-1)


def double(x):
    return x * 2


def double_into(x, out):
    out[...] = x * 2


def stretched(x, count):
    """Its memory, and that of so many more elements."""
    return as_strided(x, (x.size + count,), x.strides)


def writes_after_the_end(x, out):
    stretched(out, 1)[...] = stretched(x, 1) * 2


def copies_one_too_many(x, out):
    stretched(out, 1)[...] = stretched(x, 1)


def writes_before_the_start(x):
    stretched(x[::-1], 1)[-1] = 0
    return x * 2


def leaves_one_out(x, out):
    out[:-1] = x[:-1] * 2


def clobbers_its_input(x):
    x *= 2
    return x


def ignores_strides(x):
    return as_strided(x, x.shape, (x.shape[1] * x.itemsize, x.itemsize)).sum(-1)


def forgets_a_stride_between_blocks(x):
    rows, columns = x.shape
    memory = as_strided(x[:1, :1].reshape(1), (rows * columns,), (x.itemsize,))
    result = x * 2
    if rows > 128:
        result[128, 0] = memory[128 * columns] * 2
    return result


def adds_up(x, out):
    out[...] = np.nan_to_num(out) + x * 2


def in_any_order(x):
    shuffled = np.random.default_rng().permutation(x.shape[-1])
    return x[:, shuffled].cumsum(-1)[:, -1]


def slowly(x):
    time.sleep(0.05)
    return x * 2


def at_33(action):
    def kernel(x):
        assert not spoiled, "an earlier fault spoiled the device"
        if x.size == 33:
            action()
        return x * 2

    return kernel


def device_fault():
    spoiled.append(os.getpid())
    raise RuntimeError("an illegal memory access was encountered")


def refuses_views(x):
    if not x.flags.c_contiguous:
        raise opmatrix.Unsupported("form", "It takes no views.")
    return x * 2


def scale_in_place(x):
    x *= 2


def sorted_with_order(x):
    return np.sort(x), np.argsort(x)


define("size_one", matrix, row_sum, lambda x: x.sum(-1).squeeze())
for block in (32, 128, 1024):
    define(f"one_block_of_{block}", matrix, row_sum, lambda x, block=block: x[:, :block].sum(-1))
define("dropped_last", matrix, row_sum, lambda x: x[:, :-1].sum(-1))
define("float16_sum", matrix, row_sum, lambda x: x.cumsum(-1)[:, -1], dtypes=["float16"])
define("zeros", vector, double, np.zeros_like)
define("wrong_type", vector, double, lambda x: x.astype(np.float64) * 2)
define("strides", matrix, row_sum, ignores_strides)
define("alignment", vector, double, lambda x: x * (1 if x.ctypes.data % 16 else 2))
define("empty", vector, double, lambda x: x * 2 + 0 * x[0], empty=True)
define("impure", vector, double, clobbers_its_input, side_effect="Pure")
define("after_the_end", vector_and_buffer, double, writes_after_the_end, double_into)
define("copies_too_much", vector_and_buffer, np.copy, copies_one_too_many, np.positive)
define("before_the_start", vector, double, writes_before_the_start)
define("reads_too_far", vector, np.sum, lambda x: stretched(x, 1).sum())
define("unwritten", vector_and_buffer, double, leaves_one_out, double_into)
define("in_place", vector, scale_in_place, double, side_effect="WritesMemory", writes="x")
define("second_output", vector, sorted_with_order, lambda x: (np.sort(x), np.argsort(-x)))
define("second_choice", lambda draw: [*matrix(draw), draw.choice([1, 0])], np.sum, lambda x, axis: x.sum(1))
define("own_ulps", vector, double, lambda x: np.nextafter(x * 2, 9), ulps=0)
define("stride_between_blocks", matrix, double, forgets_a_stride_between_blocks)
define("reads_times_zero", vector, double, lambda x: x * 2 + 0 * stretched(x, 1)[-1])
define("at_zero", vector, np.sign, lambda x: x / np.abs(x))
define("square", vector, np.square, np.abs, dtypes=["int32"])
define("ternary", lambda draw: [draw.tensor(draw.shape(1), -1, 1)], np.square, np.abs, dtypes=["int8"])
define("second_call", vector_and_buffer, double, adds_up, double_into)
define("crash", vector, double, at_33(lambda: ctypes.string_at(0)))
define("hang", vector, double, at_33(lambda: time.sleep(600)))
define("device_fault", vector, double, at_33(device_fault))
define("refusal", vector, double, refuses_views)
define("race", matrix, row_sum, in_any_order, determinism="Deterministic")
define("dear", vector, double, slowly, cost_hint="Cheap")
