"""Times a diagnosis: against one load and run of the whole model, and with ten times the nodes.

Usage: python -m benchmarks.diagnosis_speed FOLDER_FOR_MODELS [BACKEND …]
"""

import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.public_models import PublicModel, public_model
from runners.diagnosis.diagnose import Question, diagnose
from runners.diagnosis.progress import DiagnosisProgress
from runners.real_models.in_child import RunRequest
from runners.real_models.inputs import InputChoice, inputs_of
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox

_REPEATS = 3
_WIDTH = 64


def median_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def load_and_run_seconds(model: PublicModel, backend: str) -> float:
    """Times one load and run, in a process that has started the backend and loaded the model before."""
    inputs = inputs_of(onnx.load(model.file), InputChoice(model.inputs)).values
    request = RunRequest(model.file.absolute(), model.file.parent, list(inputs.values()))
    with Sandbox(Setup(backend), Limits(), threading.Event()) as sandbox:
        sandbox.ask(request)
        return median_seconds(partial(sandbox.ask, request))


def diagnosis_seconds(file: Path, backend: str, inputs: Path | None = None) -> tuple[float, str]:
    """Returns the time of a diagnosis, with the start of its processes, and its verdict."""
    question = Question(file, backend, inputs=InputChoice(inputs))
    verdicts = []
    seconds = median_seconds(
        lambda: verdicts.append(diagnose(question, DiagnosisProgress()).diagnosis.verdict)
    )
    return seconds, verdicts[-1]


def layered_model(count: int, *, faulty: bool) -> onnx.ModelProto:
    """Returns a model of `count` layers, with three nodes in each.

    The fault is ONNX Runtime's, which cannot load a Relu and a Clip in float64.
    """
    rng = np.random.default_rng(0)
    nodes = []
    weights = []
    for index in range(count):
        weights.append(numpy_helper.from_array(rng.normal(0, 0.05, (_WIDTH, _WIDTH)), f"w{index}"))
        nodes.append(helper.make_node("MatMul", [f"v{index}", f"w{index}"], [f"m{index}"]))
        nodes.append(helper.make_node("Add", [f"m{index}", "v0"], [f"a{index}"]))
        if faulty and index == count // 2:
            nodes.append(helper.make_node("Relu", [f"a{index}"], ["relu"]))
            nodes.append(helper.make_node("Clip", ["relu", "low"], [f"v{index + 1}"]))
            weights.append(numpy_helper.from_array(np.array(-1.0), "low"))
        else:
            nodes.append(helper.make_node("Abs", [f"a{index}"], [f"v{index + 1}"]))
    ends = [helper.make_tensor_value_info(f"v{i}", TensorProto.DOUBLE, [_WIDTH, _WIDTH]) for i in (0, count)]
    graph = helper.make_graph(nodes, "layers", ends[:1], ends[1:], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])


def main(folder: Path, backends: list[str]) -> None:
    for name in ("minilm", "minilm-quantized"):
        model = public_model(name, folder)
        for backend in backends:
            whole = load_and_run_seconds(model, backend)
            seconds, verdict = diagnosis_seconds(model.file, backend, model.inputs)
            print(f"{name} on {backend}: {verdict} in {seconds:.1f} s, {seconds / whole:.0f} loads and runs")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "layers.onnx")
        for faulty in (False, True):
            timed = []
            for count in (200, 2000):
                onnx.save(layered_model(count, faulty=faulty), file)
                timed.append(diagnosis_seconds(file, "onnxruntime-cpu"))
            (few, _), (many, verdict) = timed
            print(f"600 and 6,000 nodes, {verdict}: {few:.1f} s and {many:.1f} s, {many / few:.1f} times")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["onnxruntime-cpu", "openvino-cpu"])
