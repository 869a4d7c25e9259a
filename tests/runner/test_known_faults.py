"""Faults of the pinned runtimes that ONNX's own cases miss, and the scripts that reproduce them."""

import subprocess
import sys

import pytest

from runners.common.processes import usable_cores
from tests.support import by_case, environment, measured, opmatrix, require, require_backend


@pytest.mark.thorough
def test_openvino_narrows_int64_and_wants_constant_axes(tmp_path):
    require_backend("openvino-cpu")
    expected = {
        "Add-14.int64.vector": "pass",
        "Add-14.int64.vector.wide": "fail",
        "Unsqueeze-25.float32.two-axes": "pass",
        "Unsqueeze-25.float32.two-axes.fed": "unsupported",
        "Resize-19.int16.nearest": "unsupported",
    }
    report = measured(tmp_path, "openvino-cpu", "--suite=sweep", *(f"--case={name}" for name in expected))
    assert {name: result["outcome"] for name, result in by_case(report).items()} == expected


@pytest.mark.thorough
def test_onnx_runtimes_scatter_races_on_two_threads(tmp_path):
    require_backend("onnxruntime-cpu")
    require(usable_cores() > 1, "A second core")
    cases = ["--suite=determinism", "--case=ScatterND.float32.colliding-add", "--op=Add"]
    report = measured(tmp_path, "onnxruntime-cpu", *cases)
    steady, racing = report["determinism"]
    assert (steady["class"], racing["class"], racing["version"]) == ("Deterministic", "NonDeterministic", 18)
    assert "one result on 1 thread" in racing["detail"]
    assert "differ beyond rounding" in by_case(report)[racing["case"]]["message"]


@pytest.mark.parametrize(
    ("backend", "observed"),
    [
        ("onnxruntime-cpu", {"NotNaN.ReduceMax-x": "3.0"}),
        (
            "openvino-cpu",
            {
                "NotNaN.Relu-x": "0.0",
                "NotNaN.ReduceMax-x": "3.0",
                "AllowContraction.a-times-a-minus-c": "5.9604645e-08",
                "AllowReassociation.x-plus-L-minus-L": "1.0",
                "AllowReciprocal.x-over-D": "0.99999994",
            },
        ),
    ],
)
@pytest.mark.thorough
def test_the_known_fast_math(tmp_path, backend, observed):
    require_backend(backend)
    known = ["NotNaN.Relu-x", "NotNaN.ReduceMax-x", "AllowContraction.a-times-a-minus-c"]
    known += ["AllowReassociation.x-plus-L-minus-L", "AllowReciprocal.x-over-D", "FlushSubnormals.x-times-y"]
    probes = measured(tmp_path, backend, "--suite=fast-math", *(f"--case={name}" for name in known))[
        "fast_math"
    ]
    found = {
        probe["case"]: probe["witness"].rpartition("actual ")[2][:-1] for probe in probes if probe["observed"]
    }
    assert (len(probes), found) == (6, observed)


@pytest.mark.parametrize(
    ("backend", "suite", "case", "status", "words"),
    [
        ("onnxruntime-cpu", "sweep", "ReduceSum-13.int64.rows.wide", 1, "output 0: at [0, 0] expected"),
        ("onnxruntime-cpu", "sweep", "Bernoulli-15.float32.distribution", 1, "where 75.0% should be"),
        ("onnxruntime-cpu", "conformance", "test_cast_FLOAT_to_INT4", 0, "It passes."),
        ("onnxruntime-cpu", "conformance", "test_split_to_sequence_1", 0, "It passes."),
        ("onnxruntime-cpu", "laws", "write.keeps-the-other-clone", 0, ""),
        ("openvino-cpu", "sweep", "Add-14.bfloat16.vector", 0, "It passes."),
        ("openvino-cpu", "conformance", "test_dft_axis", 1, "output 0"),
    ],
)
@pytest.mark.thorough
def test_a_reproduction_needs_only_the_backend(tmp_path, backend, suite, case, status, words):
    require_backend(backend)
    assert opmatrix("reproduce", backend, case, f"--suite={suite}", "--out", tmp_path).returncode == 0
    for library in ("onnx", "ml_dtypes", "runners", "msgspec"):
        (tmp_path / f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    script = subprocess.run(
        [sys.executable, "reproduce.py"], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert (script.returncode, words in script.stdout) == (status, True), script
