"""The suite `model`."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from runners.cases.values import dtype_named
from tests.models import model, saved
from tests.support import by_case, measured, opmatrix, require_backend

pytestmark = pytest.mark.thorough

PLANTED = "module:tests.doubles.rewriting"
SECRET = 0.7654321
LAYER = """g (float[N, 8] x) => (float[?, ?] y) <int64[1] rest = {-1}, float secret = {0.7654321}> {
    m = MatMul(x, w)  a = Add(m, secret)  b = Add(a, secret)  p = Softplus(b)
    k = Constant<value = float {0.7654321}>()  q = Mul(p, k)
    n = Shape<end = 1>(q)  s = Concat<axis = 0>(n, rest)  y = Reshape(q, s) }"""


def layer(width=4):
    proto = model(LAYER)
    proto.graph.initializer.append(numpy_helper.from_array(np.full((8, width), SECRET, np.float32), "w"))
    return proto


def suite(folder, proto, *words, backend=PLANTED):
    require_backend("onnxruntime-cpu")
    return measured(folder, backend, "--suite=model", "--model", saved(folder, proto), *words)


def test_each_distinct_node_is_a_case_named_by_its_form(tmp_path):
    report = suite(tmp_path, layer(), "--shape=x=3,8")
    assert (report["suite"], report["partial"]) == ("model", True)
    assert {name: result["outcome"] for name, result in by_case(report).items()} == {
        "MatMul@17(float32[3,8]; const float32[8,4])": "pass",
        "Add@17(float32[3,4]; const float32[])": "pass",
        "Softplus@17(float32[3,4])": "fail",
        "Constant@17() value=float32[]": "pass",
        "Mul@17(float32[3,4]; const float32[])": "pass",
        "Shape@17(float32[3,4]) end=1": "pass",
        "Concat@17(const int64[1] of 8 bits; const int64[1] of 8 bits) axis=0": "pass",
        "Reshape@17(float32[3,4]; const int64[2]=3,-1)": "pass",
    }
    reshape = by_case(report)["Reshape@17(float32[3,4]; const int64[2]=3,-1)"]
    assert (reshape["version"], reshape["types"], reshape["constants"]) == (14, {"T": "float32"}, ["shape"])
    assert "7654" not in json.dumps(report["results"])
    assert by_case(suite(tmp_path, layer(5), "--shape=x=3,8")).keys() & by_case(report).keys() == {
        "Constant@17() value=float32[]",
        "Concat@17(const int64[1] of 8 bits; const int64[1] of 8 bits) axis=0",
    }


def test_a_case_is_reproduced_without_the_models_weights(tmp_path):
    case = "MatMul@17(float32[1,8]; const float32[8,4])"
    out = tmp_path / "out"
    flags = ("--suite=model", "--model", saved(tmp_path, layer()), "--out", out)
    assert opmatrix("reproduce", "reference", case, *flags).returncode == 0
    (weights,) = onnx.load(out / "model.onnx").graph.initializer
    assert not np.isclose(numpy_helper.to_array(weights), SECRET).any()
    assert subprocess.run([sys.executable, out / "reproduce.py"], capture_output=True).returncode == 0


def test_an_op_without_a_reference_passes_only_if_a_second_backend_agrees(tmp_path):
    text = """g (float[4, 8] x) => (float[4, 8] y) {
        a = com.microsoft.FastGelu(x)  b = acme.Magic(a)  y = Sqrt(b) }"""
    results = suite(tmp_path, model(text, com_microsoft=1, acme=1))["results"]
    assert [(result["op"], result.get("domain"), result["outcome"]) for result in results] == [
        ("Sqrt", None, "pass"),
        ("Magic", "acme", "skipped"),
        ("FastGelu", "com.microsoft", "pass"),
    ]


@pytest.mark.parametrize(
    ("op", "outcomes"), [("Exp", ("pass", "pass")), ("Asinh", ("skipped", "unsupported"))]
)
def test_both_branches_are_measured_and_an_if_is_not_blamed_for_them(tmp_path, op, outcomes):
    text = """g (float[8] x, bool c) => (float[8] y) {
        y = If(c) <then_branch = t () => (float[8] r) { r = Neg(x) },
                   else_branch = e () => (float[8] s) { s = %s(x) }> }"""
    by_op = {result["op"]: result["outcome"] for result in suite(tmp_path, model(text % op))["results"]}
    assert by_op == {"Neg": "pass", "If": outcomes[0], op: outcomes[1]}


def test_the_suite_and_the_model_go_together(tmp_path):
    for words in (["--suite=model"], ["--model", saved(tmp_path, layer())]):
        finished = opmatrix("run", "reference", *words)
        assert (finished.returncode, "go together" in finished.stderr) == (2, True)


def test_a_node_that_fails_only_alone_does_not_block_a_model_that_runs(tmp_path):
    text = """g (float[4, 8] x) => (float[1, 8] y) <int64 i = {0}> {
        s = SplitToSequence(x)  y = SequenceAt(s, i) }"""
    by_op = {result["op"]: result for result in suite(tmp_path, model(text))["results"]}
    assert by_op["SplitToSequence"]["outcome"] == "skipped"
    assert "the whole model runs" in by_op["SplitToSequence"]["message"]


def test_a_report_tells_neither_inputs_nor_learnt_attributes(tmp_path):
    text = """g (int64[3] x) => (float[3, 3] y, int64[3] z) <int64 n = {3}, float[2] v = {0, 1}> {
        y = OneHot(x, n, v)
        z = ai.onnx.ml.LabelEncoder<keys_int64s = [0, 1], values_int64s = [76541, 76542]>(x) }"""
    np.savez(tmp_path / "x.npz", x=[1, 2, 0])
    results = suite(tmp_path, model(text, ai_onnx_ml=2), "--inputs", tmp_path / "x.npz")["results"]
    (one_hot,) = (result for result in results if result["op"] == "OneHot")
    assert (one_hot["outcome"], "not shown" in one_hot["message"]) == ("fail", True)
    assert "7654" not in json.dumps(results)


@pytest.mark.parametrize(
    "text",
    [
        "g (float[64] x) => (float[64] y) <float a = {-100}, float b = {100}> { y = Clip(x, a, b) }",
        """g (uint8[8, 256] x, uint8[256, 8] w) => (uint8[8, 8] y) <float s = {1}, uint8 z = {7}> {
            y = QLinearMatMul(x, s, z, w, s, z, s, z) }""",
    ],
)
def test_generated_values_reach_the_limits_and_do_not_all_stay_there(tmp_path, text):
    proto = model(text)
    (case,) = by_case(suite(tmp_path, proto, backend="onnxruntime-cpu"))
    flags = ("--suite=model", "--model", saved(tmp_path, proto), "--out", tmp_path / "out")
    assert opmatrix("reproduce", "onnxruntime-cpu", case, *flags).returncode == 0
    output = np.load(tmp_path / "out" / "data.npz")["expected_0"]
    assert len(np.unique(output)) > 30
    assert output.dtype == np.uint8 or (output.min(), output.max()) == (-100, 100)


def test_a_zero_point_of_zero_does_not_stand_for_the_others(tmp_path):
    arguments = [(dtype, size) for dtype in ("int8", "uint8", "int4", "uint4") for size in range(2, 8)]
    proto = model("g () => () { }", opset=21)
    proto.ir_version = 10
    proto.graph.initializer.append(numpy_helper.from_array(np.float32(0.1), "s"))
    for dtype, size in arguments:
        for zero_point in (0, 5):
            x, z, y = (f"{letter}_{dtype}_{size}_{zero_point}" for letter in "xzy")
            proto.graph.initializer.append(numpy_helper.from_array(np.ones(size, dtype_named(dtype)), x))
            proto.graph.initializer.append(
                numpy_helper.from_array(np.array(zero_point, dtype_named(dtype)), z)
            )
            proto.graph.node.append(helper.make_node("DequantizeLinear", [x, "s", z], [y]))
            proto.graph.output.append(helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [size]))
    results = suite(tmp_path, proto)["results"]
    outcomes = Counter((result["case"].endswith("=0)"), result["outcome"]) for result in results)
    assert outcomes == {(True, "pass"): len(arguments), (False, "fail"): len(arguments)}


def test_the_points_of_a_small_grid_fall_on_the_image(tmp_path):
    text = """g (float[1, 2, 64, 64] x, float[1, 2, 2, 2] grid) => (float[1, 2, 2, 2] y) {
        y = GridSample<align_corners = 1>(x, grid) }"""
    assert [result["outcome"] for result in suite(tmp_path, model(text))["results"]] == ["fail"]


def test_a_constant_grid_reaches_the_padding(tmp_path):
    text = """g (float[1, 2, 16, 16] x) => (float[1, 2, 8, 8] y) {
        y = GridSample<padding_mode = "border">(x, grid) }"""
    proto = model(text)
    proto.graph.initializer.append(numpy_helper.from_array(np.zeros((1, 8, 8, 2), np.float32), "grid"))
    assert [result["outcome"] for result in suite(tmp_path, proto)["results"]] == ["fail"]


def test_a_zero_point_of_an_op_without_a_schema_is_no_weight_of_7_bits(tmp_path):
    text = """g (float[8, 64] x) => (float[8, 64] y) <float s = {0.1}, int8 z = {3}> {
        y = com.microsoft.DynamicQuantizeMatMul(x, w, s, z) }"""
    proto = model(text, com_microsoft=1)
    proto.graph.initializer.append(numpy_helper.from_array(np.full((64, 64), -64, np.int8), "w"))
    words = ("onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, proto))
    (result,) = measured(tmp_path, *words)["results"]
    assert result["case"].endswith("const int8[64,64] of 7 bits; const float32[]; const int8[])")


def test_a_product_keeps_its_reduced_range_and_its_zero_points_of_zero(tmp_path):
    proto = model("""g (uint8[8, 64] x) => (int32[8, 64] y) <uint8 a = {7}, int8 b = {0}> {
        y = MatMulInteger(x, w, a, b) }""")
    proto.graph.initializer.append(numpy_helper.from_array(np.full((64, 64), -64, np.int8), "w"))
    words = ("onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, proto))
    (result,) = measured(tmp_path, *words)["results"]
    assert result["case"].endswith("const int8[64,64] of 7 bits; const uint8[]; const int8[]=0)")
    assert result["outcome"] == "pass"


def test_weights_and_zero_points_are_told_apart_whatever_their_rank(tmp_path):
    text = """g (uint8[2, 8, 4] x) => (int32[2, 8] y, int32[2, 8, 1] z)
        <uint8 a = {7}, int8[4] v = {1, 2, 3, 4}, int8[2, 4, 1] w = {1, 2, 3, 4, 5, 6, 7, 8},
        int8[2, 1, 1] b = {3, 3}> { y = MatMulInteger(x, v)  z = MatMulInteger(x, w, a, b) }"""
    words = ("onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, model(text)))
    assert {result["case"].partition("; ")[2] for result in measured(tmp_path, *words)["results"]} == {
        "const int8[4] of 7 bits)",
        "const int8[2,4,1] of 7 bits; const uint8[]; const int8[2,1,1])",
    }
