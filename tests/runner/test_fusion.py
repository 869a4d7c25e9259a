"""The oracle of graphs, and who gets the blame when a graph goes wrong."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from onnx import parser

from runners.cases.trial import trial_of
from runners.checks.narrowing import narrower_type
from runners.documents import SHRUNK_TO, WIDE
from runners.measuring.judging import open_pool
from runners.measuring.planning import Order
from runners.sources.onnx.graphs import corpus
from runners.sources.onnx.graphs.draft import Draft
from runners.sources.onnx.graphs.graph_trial import graph_trial
from runners.sources.onnx.graphs.models import graph_of
from runners.sources.onnx.references.call import Unspecified
from runners.sources.onnx.references.error_bounds import with_room
from runners.suites import fusion
from tests.support import require_backend, sample

X = np.array([0.3, -1.7, 2.9, 1.1], np.float32)


def graph(nodes, constants="", x=X, result="float[N] y", opset=17):
    kind = {"float16": "float16", "float32": "float", "float64": "double"}[x.dtype.name]
    header = f'<ir_version: 8, opset_import: ["": {opset}]>'
    text = f"{header} g ({kind}[{x.size}] x) => ({result}) {constants} {{ {nodes} }}"
    return graph_of(parser.parse_model(text), [x])


def outcome(graph, output):
    return graph_trial(graph).verdict([output], None).outcome


def test_a_rewrite_passes_within_its_nodes_tolerances_and_no_further():
    cancelling = graph("a = Add(x, c) y = Sub(a, c)", "<float c = {1000}>")
    stepwise = (X + np.float32(1000)) - np.float32(1000)
    assert not np.array_equal(stepwise, X)
    assert [outcome(cancelling, y) for y in (stepwise, X, X + np.float32(0.01))] == ["pass", "pass", "fail"]


def test_a_cast_that_only_rounds_may_be_dropped_and_one_that_truncates_may_not():
    through = {to: graph(f"a = Cast<to={to}>(x) y = Cast<to=1>(a)") for to in (10, 6)}
    assert (outcome(through[10], X), outcome(through[6], X)) == ("pass", "fail")


def test_only_an_element_next_to_a_step_may_land_on_either_side():
    x = np.array([3, 4.5], np.float32)
    steps = graph("a = Div(x, c) b = Mul(a, c) y = Floor(b)", "<float c = {7}>", x)
    outcomes = [outcome(steps, np.array(y, np.float32)) for y in ([3, 4], [2, 4], [3, 3], [-1, 4])]
    assert outcomes == ["pass", "pass", "fail", "fail"]


def test_a_tolerance_that_reaches_past_a_pole_still_holds_the_values_near_the_right_one():
    x = np.array([0.1412], np.float16)
    nodes = """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) r = Reciprocal(d)
        p = QuantizeLinear(r, s, z) y = Abs(p)"""
    at_a_tie = graph(nodes, "<float16 s = {1}, uint16 z = {32768}>", x, "uint16[N] y", 21)
    at_a_tie = at_a_tie.with_value("s", np.array(0.011, np.float16))
    assert {outcome(at_a_tie, np.array([y], np.uint16)) for y in (33403, 33404)} == {"pass"}


def test_a_tie_between_rounded_values_may_be_broken_either_way():
    ranked = graph("a = Exp(x) y = ArgMin<keepdims=0>(a)", "", np.ones(9, np.float32), "int64 y")
    assert {outcome(ranked, np.array(index)) for index in range(9)} <= {"pass", "skipped"}
    assert outcome(graph("a = Exp(x) y = ArgMin<keepdims=0>(a)", result="int64 y"), np.array(3)) == "fail"


def test_room_that_a_reference_gives_does_not_make_a_wrong_result_a_narrowed_one():
    trial = graph_trial(graph("y = Exp(x)"))
    roomy = replace(trial, expected=[with_room(trial.expected[0], 2.0)])
    far_off = (np.exp(X) + 7).astype(np.float16).astype(np.float32)
    assert roomy.verdict([far_off], None).outcome == "fail"
    assert narrower_type(roomy, [far_off], ()) is None


def test_a_kept_case_is_as_it_was_tried(tmp_path):
    wide = replace(graph("y = Abs(x)"), data=frozenset("x"), notes=[WIDE, "a note"], confirmed=False)
    case = Draft(wide, graph_trial(wide)).case("Abs-13.float32.1")
    assert case.features == ["a note"]  # since none of its values is large
    (tmp_path / f"{case.name}.onnx").write_bytes(corpus.kept_bytes(case))
    kept = corpus.kept_case(tmp_path / f"{case.name}.onnx")
    assert (kept.name, kept.features, trial_of(kept).confirmed) == (case.name, case.features, False)
    assert np.array_equal(trial_of(kept).inputs[0], X)


def test_tolerances_that_would_let_anything_pass_give_no_pass():
    swamped = graph("a = Add(x, c) y = Sub(a, c)", "<float c = {4000000}>")
    assert outcome(swamped, X) == "skipped"


def test_a_graph_that_leaves_an_ops_domain_is_no_case():
    with pytest.raises(Unspecified):
        graph_trial(graph("a = Abs(x) y = Acos(a)"))


@pytest.mark.parametrize(
    "name",
    [
        "ort-conv-same-dilation",
        "ort-layernorm-keepdims",
        "ort-relu-clip-double",
        "ov-cast-nan-bool",
        "ov-matmul-int32",
        "ov-resize-antialias",
    ],
)
def test_the_references_give_the_answers_of_the_public_reports(name):
    def array(tensor):
        return np.array(tensor["values"], object).astype(tensor["dtype"]).reshape(tensor["shape"])

    report = json.loads(sample(f"runtime-faults/{name}.json").read_text())
    model = parser.parse_model("\n".join(report["model"]))
    trial = graph_trial(graph_of(model, list(map(array, report["inputs"].values()))))
    assert trial.verdict(list(map(array, report["expected"])), None).outcome == "pass"


def examined(backend, *graphs):
    require_backend("onnxruntime-cpu")
    drafts = [Draft(graph, graph_trial(graph)) for graph in graphs]
    with open_pool(Order(backend, "fusion"), threading.Event()) as pool:
        return [fusion.examine(pool, draft.case(f"own{number}.1")) for number, draft in enumerate(drafts)]


def test_a_graph_is_blamed_only_if_each_node_is_right_alone():
    rewritten, by_a_node, spared = examined(
        "module:tests.doubles.hidden_faults",
        graph("a = Mul(x, x) y = Add(x, a)"),
        graph("a = Mul(x, x) y = Sigmoid(a)"),
        graph("a = Mul(x, x) y = Add(a, x)"),
    )
    assert (rewritten.outcome, by_a_node.outcome, spared.outcome) == ("fail", "skipped", "pass")
    assert "Each node is right alone. Opmatrix has no switch" in rewritten.message
    assert "Alone, y = Sigmoid(a) ends as fail" in by_a_node.message


def test_the_message_says_that_turning_optimisation_off_cures_it():
    bounds = "<double lo = {-3}, double hi = {3}>"
    x = X.astype(np.float64)
    clipped, lacking = examined(
        "onnxruntime-cpu",
        graph("a = Relu(x) y = Clip(a, lo, hi)", bounds, x, "double[N] y"),
        graph("a = Relu(x) y = Acos(a)", "", x / 4, "double[N] y"),
    )
    assert (clipped.outcome, lacking.outcome) == ("error", "unsupported")
    assert f"With optimisation off, it passes.{SHRUNK_TO}" in clipped.message
