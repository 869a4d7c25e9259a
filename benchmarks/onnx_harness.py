"""The baseline, run by pytest: ONNX's own harness and report plugin, on its node cases alone."""

import importlib

import onnx.backend.test

from runners.backends import silence_telemetry

silence_telemetry()
pytest_plugins = ("onnx.backend.test.report",)

_harness = onnx.backend.test.BackendTest(importlib.import_module("onnxruntime.backend"), __name__)  # type: ignore[arg-type]
TestNodes = _harness.enable_report().test_cases["OnnxBackendNodeModelTest"]
# Each case has a twin for CUDA, whose skipping would only slow the baseline down.
for _name in [name for name in vars(TestNodes) if name.endswith("_cuda")]:
    delattr(TestNodes, _name)
