"""A plain loop with ONNX's own comparison, sharing no code with the runner but the telemetry switch.

Its argument is a JSON file of case names by backend, which it replaces with each case's outcome:
pass, wrong or raised.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test import BackendTest
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

from runners.backends import silence_telemetry


def run_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


def run_onnxruntime(model, feeds):
    import onnxruntime

    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def run_openvino(model, feeds):
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
    return list(compiled(list(feeds.values())).to_tuple())


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def judge(run, test):
    inputs, expected = ([plain(value) for value in side] for side in test.data_sets[0])
    try:
        outputs = run(
            test.model, dict(zip((info.name for info in test.model.graph.input), inputs, strict=True))
        )
    except Exception:
        return "raised"
    try:
        BackendTest.assert_similar_outputs(expected, outputs, test.rtol, test.atol)
    except Exception:
        return "wrong"
    return "pass"


if __name__ == "__main__":
    silence_telemetry()
    warnings.simplefilter("ignore")
    runs = {"reference": run_reference, "onnxruntime-cpu": run_onnxruntime, "openvino-cpu": run_openvino}
    tests = {test.name: test for test in load_model_tests(kind="node")}
    file = Path(sys.argv[1])
    asked = json.loads(file.read_text())
    found = {
        backend: {name: judge(runs[backend], tests[name]) for name in asked[backend]} for backend in asked
    }
    file.write_text(json.dumps(found))
