"""ONNX's reference evaluator behind the backend API, with a fault planted in each of a few ops."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from onnx.backend.test.runner import BackendIsNotSupposedToImplementIt
from onnx.reference import ReferenceEvaluator

__version__ = "0.7"

if (
    os.environ.get("ORT_DISABLE_TELEMETRY") != "1"
    or sys.modules.get("openvino_telemetry", "loads") is not None
):
    raise RuntimeError("loaded before telemetry was silenced")
if "OPMATRIX_TOKEN" in os.environ:
    raise RuntimeError("a backend can read the token")

heap_is_damaged = device_is_spoiled = False


def segfault(*_):
    backtrace = b"  12: 0x7f94098b9a62 - py::run\n      at ./main.c:595:21\n" * 200
    os.write(2, b"about to fault\nstack backtrace:\n" + backtrace)
    ctypes.string_at(0)


def hang(*_):
    helper = subprocess.Popen(["sleep", "600"])
    if notes := os.environ.get("PLANTED_PID_FILE"):
        Path(notes).write_text(f"{os.getpid()} {helper.pid}")
    ctypes.PyDLL(None).sleep(600)  # in native code that keeps the GIL, so no thread of the process runs


def hoard(*_):
    hoarded = [b"x" * 2**24 for _ in range(256)]  # bounded at 4 GiB, should the guard under test be broken
    time.sleep(600)
    return hoarded


def damage_heap(inputs, outputs):
    global heap_is_damaged
    heap_is_damaged = True
    return outputs


def spoil_device(*_):
    global device_is_spoiled
    device_is_spoiled = True
    raise RuntimeError("illegal memory access")


class Lazy:
    def __array__(self, *arguments, **keywords):
        raise RuntimeError("the kernel failed when its result was read")


def spoil_one_element(inputs, outputs):
    outputs[0][1, 2, 3] += 100
    outputs[0][0, 0, 0] += 1
    return outputs


def zero_the_input(inputs, outputs):
    inputs[0][...] = 0
    return inputs


def chatter(inputs, outputs):
    for descriptor in (1, 2):
        os.write(descriptor, b"\x00\xff noise \n" * 20_000)
    return outputs


def raising(error):
    def fault(*_):
        raise error

    return fault


FAULTS = {
    "Abs": lambda inputs, outputs: [np.zeros_like(outputs[0])],
    "Acos": lambda inputs, outputs: [outputs[0].astype(np.float64)],
    "Acosh": lambda inputs, outputs: [outputs[0][np.newaxis]],
    "Asin": lambda inputs, outputs: [],
    "Asinh": lambda inputs, outputs: outputs * 2,
    "Atan": raising(BackendIsNotSupposedToImplementIt("no Atan here")),
    "Atanh": segfault,
    "Ceil": hang,
    "Cos": hoard,
    "Cosh": raising(RuntimeError("kernel \x00 launch \x1b[31m failed \udcff")),
    "Erf": lambda inputs, outputs: sys.exit(0),
    "Exp": spoil_one_element,
    "Floor": lambda inputs, outputs: [np.full_like(outputs[0], np.nan)],
    "Identity": zero_the_input,
    "Log": lambda inputs, outputs: [outputs[0].tolist()],
    "Mish": lambda inputs, outputs: [Lazy()],
    "Neg": chatter,
    "Reciprocal": raising(TypeError("unsupported operand type(s) for /")),
    "Round": raising(NotImplementedError()),
    "SplitToSequence": lambda inputs, outputs: [outputs[0][:-1]],
    "Sin": damage_heap,
    "Sinh": lambda inputs, outputs: segfault() if heap_is_damaged else outputs,
    "Softplus": spoil_device,
    "Sqrt": raising(MemoryError()),
}


class Prepared:
    def __init__(self, model):
        self.model = model

    def run(self, inputs):
        if device_is_spoiled:
            spoil_device()
        feeds = {info.name: value for info, value in zip(self.model.graph.input, inputs, strict=True)}
        outputs = ReferenceEvaluator(self.model).run(None, feeds)
        fault = FAULTS.get(self.model.graph.node[0].op_type)
        return fault(inputs, outputs) if fault else outputs


def prepare(model, device="CPU", **options):
    return Prepared(model)


def supports_device(device):
    return device == "CPU"
