"""The whole of `explore` and `fusion`, held against ONNX's schemas and against real runtimes."""

import json
import os
import subprocess
import sys
import threading

import pytest

from runners.cases.case import Wanted
from runners.cases.trial import trial_of
from runners.documents import FAILURES, SHRUNK_TO
from runners.measuring.judging import open_pool
from runners.measuring.planning import Order
from runners.sources.onnx import explore as source
from runners.sources.onnx.signatures import signature_of
from runners.suites import explore, fusion
from tests.support import ROOT, by_case, measured, opmatrix, require_backend

pytestmark = pytest.mark.thorough

UNTRIED = {"input_forget", "round_mode", "sparse_value", "value_string", "value_strings"}
ACCUSED = """AffineGrid Attention AveragePool Bernoulli Cast CastLike CenterCropPad Col2Im DFT DeformConv
DequantizeLinear Einsum GridSample LRN LpPool MatMulInteger MaxPool NonZero Pad Pow QLinearMatMul
QuantizeLinear RMSNormalization ReduceSumSquare Resize STFT Scan Shrink Slice SplitToSequence Squeeze"""


@pytest.fixture(scope="module")
def cases():
    return {case.name: case for case in explore.cases(Wanted())}


def on_onnx_runtime(tmp_path_factory, suite):
    require_backend("onnxruntime-cpu")
    folder = tmp_path_factory.mktemp(suite)
    results = by_case(measured(folder, "onnxruntime-cpu", f"--suite={suite}", timeout=900))
    return results, json.loads(opmatrix("faults", folder / "report.json", "--json").stdout)


@pytest.fixture(scope="module")
def explored(cases, tmp_path_factory):
    return on_onnx_runtime(tmp_path_factory, "explore")


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    return on_onnx_runtime(tmp_path_factory, "fusion")


def shrunk(results, op=None):
    return [result for result in results.values() if SHRUNK_TO in result["message"] and result["op"] == op]


def test_every_attribute_and_input_of_each_op_is_tried(cases):
    offered, tried = set(), set()
    for case in cases.values():
        signature = signature_of(case.op, case.opset)
        offered |= {(case.op, name) for name in (*signature.attribute_types, *signature.inputs)}
        (node,) = trial_of(case).program.graph.node
        tried |= {(case.op, attribute.name) for attribute in node.attribute}
        tried |= {(case.op, name) for name, given in zip(signature.inputs, node.input, strict=False) if given}
    assert {name for _, name in offered - tried} == UNTRIED
    assert {case.op for case in cases.values()} == set(source.explored_ops())


def test_the_cases_are_the_same_in_another_process():
    program = (
        "from runners.sources.onnx import explore, fusion\n"
        "for case in (*explore.cases_of('Resize'), *fusion.cases_of('quantized-conv')): print(case.name)"
    )
    listings = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(listings) == 1 and len(listings.pop().split()) > 500


def family_of(dtype):
    if "float" in dtype:
        return "float"
    return "bool" if dtype == "bool" else "integer"


def test_no_kind_of_answer_may_fail_anyone_until_a_real_implementation_gives_it(cases, explored):
    def kinds(case):
        return {(case.op, kind) for kind in (case.version, family_of(case.dtype), *case.features)}

    def confirmed_by(results):
        return set().union(*(kinds(cases[name]) for name in results if results[name]["outcome"] == "pass"))

    def unconfirmed():
        doubtful = [case for case in cases.values() if kinds(case) - confirmed]
        return [case for case in doubtful if trial_of(case).confirmed]

    require_backend("openvino-cpu")
    confirmed = confirmed_by(explored[0])
    for backend in ("reference", "openvino-cpu"):
        with open_pool(Order(backend, "explore"), threading.Event()) as pool:
            for case in unconfirmed():
                if kinds(case) - confirmed and pool.main.judge(case).outcome == "pass":
                    confirmed |= kinds(case)
    assert sorted({str(kind) for case in unconfirmed() for kind in kinds(case) - confirmed}) == []


def test_onnx_runtime_is_accused_only_of_what_has_been_read_against_the_specification(explored):
    results, faults = explored
    unexpected = {op for fault in faults for op in fault["ops"]} ^ set(ACCUSED.split())
    assert len(unexpected) <= 2, unexpected  # another processor gets other kernels
    assert len(faults) < 80
    assert not [name for name, result in results.items() if "could not judge" in result["message"]]


def test_every_graph_that_fails_on_onnx_runtime_is_right_without_its_optimiser(fused):
    results, faults = fused
    failing = [result for result in results.values() if result["outcome"] in FAILURES]
    assert all("With optimisation off, it passes." in result["message"] for result in failing)
    assert 30 < len(faults) < 60
    assert all(result["op"] is None and result["needs"] for result in results.values())
    assert sum(result["outcome"] == "skipped" for result in results.values()) < len(results) / 200


def test_an_op_keeps_the_graphs_that_hold_it(fused, tmp_path):
    kept = by_case(measured(tmp_path, "onnxruntime-cpu", "--suite=fusion", "--op=Softplus"))
    assert set(kept) == {name for name, result in fused[0].items() if "Softplus" in result["needs"]}
    assert {len(trial_of(case).program.graph.node) for case in fusion.cases(Wanted())} == set(range(2, 13))


def test_the_kinds_of_fault_in_public_reports_on_onnx_runtime_are_found(explored, fused):
    refused = [result["features"] for result in shrunk(explored[0], "Conv")]
    assert any({"auto_pad=SAME_UPPER", "dilations"} <= set(features) for features in refused)
    graphs = [(result["outcome"], result["dtype"], result["features"]) for result in shrunk(fused[0])]
    assert ("error", "float64", ["Relu → Clip"]) in graphs
    assert any(
        outcome == "fail" and {"Sub → Pow", "another keepdims"} <= set(features)
        for outcome, _, features in graphs
    )


@pytest.mark.parametrize(
    ("op", "dtype", "conditions"),
    [
        ("Cast", "float32", {"to=bool", "NaN and infinities"}),
        ("MatMul", "int32", {"wide"}),
        ("Resize", "float32", {"antialias"}),
    ],
)
def test_and_those_on_openvino(cases, op, dtype, conditions):
    require_backend("openvino-cpu")
    alike = [
        case
        for case in cases.values()
        if (case.op, case.dtype) == (op, dtype) and conditions <= set(case.features)
    ]
    with open_pool(Order("openvino-cpu", "explore"), threading.Event()) as pool:
        verdicts = (explore.examine(pool, case) for case in alike)
        found = (verdict.as_tried for verdict in verdicts if verdict.outcome == "fail" and verdict.as_tried)
        assert any(conditions <= set(case.features) for case in found)
