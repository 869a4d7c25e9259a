"""What conformance finds on the pinned runtimes, held against a plain loop and against known behaviour."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT, by_case, measured, require_backend

pytestmark = pytest.mark.thorough

MEASURED = ("onnxruntime-cpu", "openvino-cpu", "reference")
NUMPY_TYPES = {"float16", "float32", "float64", "bool", "string"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    for backend in MEASURED:
        require_backend(backend)
    return {backend: measured(tmp_path_factory.mktemp("run"), backend) for backend in MEASURED}


@pytest.fixture(scope="module")
def plain_outcomes(reports, tmp_path_factory):
    def worth_trying(backend, index, outcome):
        # A crash would end the plain loop too. OpenVINO is slow, so only every tenth pass is tried.
        return outcome != "crash" and not (backend == "openvino-cpu" and outcome == "pass" and index % 10)

    asked = {
        backend: [
            result["case"]
            for index, result in enumerate(report["results"])
            if worth_trying(backend, index, result["outcome"])
        ]
        for backend, report in reports.items()
    }
    file = tmp_path_factory.mktemp("plain") / "cases.json"
    file.write_text(json.dumps(asked))
    subprocess.run([sys.executable, "-m", "tests.doubles.plain_loop", file], cwd=ROOT, check=True)
    return json.loads(file.read_text())


@pytest.mark.parametrize("backend", MEASURED)
def test_whatever_a_plain_loop_passes_we_pass(reports, plain_outcomes, backend):
    ours = by_case(reports[backend])
    passed = [name for name, outcome in plain_outcomes[backend].items() if outcome == "pass"]
    assert len(ours) == 2228 and len(passed) > 100
    assert [name for name in passed if ours[name]["outcome"] != "pass"] == []


@pytest.mark.parametrize("backend", MEASURED)
def test_whatever_else_we_pass_has_a_reason(reports, plain_outcomes, backend):
    def explained(result):
        is_random = result["op"] == "Bernoulli" or "training_dropout" in result["case"]
        return is_random or result["message"] or not NUMPY_TYPES.issuperset(result["types"].values())

    ours = by_case(reports[backend])
    disputed = [ours[name] for name, outcome in plain_outcomes[backend].items() if outcome != "pass"]
    assert [
        result["case"] for result in disputed if result["outcome"] == "pass" and not explained(result)
    ] == []


@pytest.mark.parametrize(
    ("backend", "case", "facts"),
    [
        ("onnxruntime-cpu", "test_cast_BFLOAT16_to_FLOAT", {"outcome": "pass", "dtype": "bfloat16"}),
        ("onnxruntime-cpu", "test_cast_FLOAT_to_FLOAT8E5M2", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_cast_INT2_to_INT8", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_cast_FLOAT_to_INT4", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_training_dropout_mask", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_dft", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_loop16_seq_none", {"outcome": "pass"}),
        ("onnxruntime-cpu", "test_lrn_float16_large_values", {"outcome": "pass", "computed_as": "float32"}),
        ("onnxruntime-cpu", "test_isnan_float16", {"outcome": "pass", "computed_as": None}),
        ("onnxruntime-cpu", "test_cast_FLOAT16_to_FLOAT", {"outcome": "pass", "computed_as": None}),
        ("onnxruntime-cpu", "test_max_int16", {"outcome": "unsupported", "reason": "type"}),
        ("onnxruntime-cpu", "test_quantizelinear", {"outcome": "unsupported", "reason": "version"}),
        ("onnxruntime-cpu", "test_adam", {"outcome": "unsupported", "reason": "op"}),
        ("onnxruntime-cpu", "test_lstm_batchwise", {"outcome": "unsupported", "reason": "form"}),
        ("onnxruntime-cpu", "test_reduce_max_empty_set_bool", {"outcome": "error"}),
        ("openvino-cpu", "test_constant_pad_negative_pads", {"outcome": "crash"}),
        ("openvino-cpu", "test_cast_UINT4_to_FLOAT", {"outcome": "pass"}),
        ("openvino-cpu", "test_compress_bfloat16", {"outcome": "pass"}),
        ("openvino-cpu", "test_max_int64", {"outcome": "pass", "computed_as": "int32"}),
        ("openvino-cpu", "test_unsqueeze_axis_0", {"outcome": "unsupported", "reason": "form"}),
        ("openvino-cpu", "test_dft_axis", {"outcome": "fail"}),
        ("reference", "test_bernoulli", {"outcome": "pass"}),
        ("reference", "test_if_opt", {"outcome": "pass"}),
        ("reference", "test_scatter_with_axis", {"outcome": "unsupported", "reason": "op"}),
    ],
)
def test_known_behaviour(reports, backend, case, facts):
    found = by_case(reports[backend])[case]
    assert {name: found[name] for name in facts} == facts, found["message"]


def test_an_opset_that_does_not_load_is_named_as_the_reason(reports):
    stamped = [result for result in reports["onnxruntime-cpu"]["results"] if result["opset"] == 29]
    assert {(result["outcome"], result["reason"]) for result in stamped} == {("unsupported", "opset")}


def test_a_missing_locale_is_the_hosts_fault(reports):
    outcomes = {
        result["outcome"]
        for result in reports["onnxruntime-cpu"]["results"]
        if result["op"] == "StringNormalizer"
    }
    assert outcomes <= {"pass", "skipped"}


def test_a_report_records_what_it_ran_on(reports):
    backend = reports["openvino-cpu"]["backend"]
    assert backend["options"] == {"INFERENCE_PRECISION_HINT": "f32"}
    assert set(backend["libraries"]) == {"openvino", "onnx", "numpy", "ml_dtypes", "python"}
    assert backend["device"] and backend["libraries"]["openvino"].startswith(backend["version"])


def test_no_case_is_skipped_through_a_fault_of_ours(reports):
    every = [result for report in reports.values() for result in report["results"]]
    assert [result["case"] for result in every if "Opmatrix could not judge" in result["message"]] == []


def test_openvino_says_when_a_mere_conversion_is_all_that_takes_float16(tmp_path):
    require_backend("openvino-cpu")
    names = ["Conv-22.float16.padded", "Softmax-13.float16.rows", "Add-14.float32.vector"]
    cases = by_case(
        measured(tmp_path, "openvino-cpu", "--suite=sweep", *(f"--case={name}" for name in names))
    )
    assert [cases[name].get("computed_as") for name in names] == ["float32", "float32", None]
