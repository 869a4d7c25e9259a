"""A device whose work happens only when someone waits for it: as kernels' arrays, and as a `module:`."""

import time

import numpy as np
from onnx.reference import ReferenceEvaluator

import opmatrix

KERNEL_SECONDS = 0.002

queue, transfers, faults = [], [], []


class Buffer:
    """It cannot be sliced, and NumPy cannot read it."""

    def __init__(self, values=None):
        self.values = values


def to_device(array):
    if array.dtype == object or faults:
        raise RuntimeError("cannot copy to the device")
    transfers.append("to")
    return Buffer(array)


def to_host(buffer):
    transfers.append("from")
    return buffer.values.copy()


def wait():
    while queue:
        queue.pop(0)()


def launch(compute):
    result = Buffer(np.zeros(1))

    def work():
        time.sleep(KERNEL_SECONDS)
        result.values = compute()

    queue.append(work)
    return result


def supports_device(device):
    return device == "QUEUE"


def prepare(model, device):
    op = model.graph.node[0].op_type
    if op == "Abs":
        raise opmatrix.Unsupported("type", "Abs needs integers here.")
    return Prepared(model, clobbers=op == "Relu")


class Prepared:
    def __init__(self, model, clobbers):
        self.evaluator = ReferenceEvaluator(model)
        self.clobbers = clobbers

    def run(self, buffers):
        feeds = dict(zip(self.evaluator.input_names, (buffer.values for buffer in buffers), strict=True))
        result = launch(lambda: self.evaluator.run(None, feeds)[0])
        if self.clobbers:
            queue.append(lambda: buffers[0].values.fill(0))
        return [result]


class Arrays:
    to_device, to_host, wait = map(staticmethod, (to_device, to_host, wait))


domain = opmatrix.Domain("test.queued")
domain.op(inputs=lambda draw: [draw.tensor(draw.shape(1))])(np.negative)
kernels = domain.backend("queued", arrays=Arrays(), device="queue:xnack-")
kernels.kernel("negative")(lambda buffer: launch(lambda: -buffer.values))


def faults_later(buffer):
    """As on CUDA, the fault shows only in later calls."""
    if buffer.values.size == 33:
        queue.append(lambda: faults.append("an illegal memory access"))
    return launch(lambda: np.abs(buffer.values))


domain.op(inputs=lambda draw: [draw.tensor(draw.shape(1))])(np.absolute)
kernels.kernel("absolute")(faults_later)
