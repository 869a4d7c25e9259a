"""Three OpenCL kernels. They need PyOpenCL and a platform: PoCL will do, and PYOPENCL_CTX chooses another.

opmatrix run kernels:examples/opencl_kernels.py:opencl --strict
"""

import numpy as np
import pyopencl as cl
import pyopencl.array

import opmatrix

acme = opmatrix.Domain("com.acme.opencl")
CONTRACT = {"determinism": "Deterministic", "side_effect": "Pure"}
GROUP = 64  # work items


def scaled_vectors(draw):
    shape = draw.shape(1)
    return [0.75, draw.tensor(shape), draw.tensor(shape), draw.output(shape)]


def matrix_and_sums(draw):
    rows, columns = draw.shape(2)
    return [draw.tensor((rows, columns)), draw.output((rows,))]


def bytes_and_counts(draw):
    return [draw.tensor(draw.shape(1), low=0, high=255), np.zeros(256, np.int32)]


@acme.op(inputs=scaled_vectors, cost_hint="Cheap", **CONTRACT)
def saxpy(alpha, x, y):
    return alpha * x + y


@acme.op(inputs=matrix_and_sums, cost_hint="Medium", **CONTRACT)
def row_sum(x):
    return x.sum(-1)


@acme.op(
    inputs=bytes_and_counts,
    dtypes=["uint8"],
    determinism="Deterministic",
    side_effect="Atomic",
    writes="counts",
)
def histogram(values, counts):
    counts += np.bincount(values, minlength=256)


SOURCE = """
kernel void saxpy(float alpha, global const float *x, global const float *y, global float *out, int size) {
    int i = get_global_id(0);
    if (i < size) out[i] = alpha * x[i] + y[i];
}

kernel void row_sum(global const float *x, global float *out, int columns) {
    local float sums[GROUP];
    int row = get_group_id(0), item = get_local_id(0);
    float sum = 0;
    for (int column = item; column < columns; column += GROUP) sum += x[row * columns + column];
    sums[item] = sum;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step) sums[item] += sums[item + step];
    }
    if (item == 0) out[row] = sums[0];
}

kernel void histogram(global const uchar *values, global int *counts, int size) {
    int i = get_global_id(0);
    if (i < size) atomic_inc(counts + values[i]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(f"-DGROUP={GROUP}")
compiled = {kernel.function_name: kernel for kernel in program.all_kernels()}


class OpenClArrays:
    """Moves tensors between NumPy and the OpenCL device."""

    def to_device(self, array):
        return cl.array.to_device(queue, array)

    def to_host(self, tensor):
        return tensor.get()

    def wait(self):
        queue.finish()


device = "cpu" if queue.device.type & cl.device_type.CPU else queue.device.name
opencl = acme.backend("acme-opencl", version="1.0", arrays=OpenClArrays(), device=device)


def launch(name, work_items, *arguments):
    """Queues a kernel over at least so many work items, in whole groups."""
    groups = (work_items + GROUP - 1) // GROUP
    compiled[name](queue, (groups * GROUP,), (GROUP,), *arguments)


@opencl.kernel("saxpy")
def run_saxpy(alpha, x, y, out):
    launch("saxpy", x.size, np.float32(alpha), x.data, y.data, out.data, np.int32(x.size))


@opencl.kernel("row_sum")
def run_row_sum(x, out):
    rows, columns = x.shape
    launch("row_sum", rows * GROUP, x.data, out.data, np.int32(columns))


@opencl.kernel("histogram")
def run_histogram(values, counts):
    launch("histogram", values.size, values.data, counts.data, np.int32(values.size))
