"""`opmatrix diagnose` finds real runtimes' faults, and planted ones."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper, parser

from runners.diagnosis.diagnose import Question, diagnose
from runners.diagnosis.printing import diagnosis_lines
from runners.diagnosis.progress import DiagnosisProgress
from runners.diagnosis.subgraphs import smallest
from tests.models import model, saved
from tests.runner.diagnosing import BODIES, ORT, PLANTED, chain, diagnosed, named
from tests.support import opmatrix, require_backend, sample

pytestmark = pytest.mark.usefixtures("in_the_checkout")


def amid_harmless_nodes(proto, count=100):
    """So many nodes before each input and after each output, which move values and give them back."""
    graph = proto.graph

    def detour(source, target, prefix):
        names = [source, *(f"{prefix}{index}" for index in range(1, count)), target]
        ops = ["Transpose", "Identity", "Identity", "Transpose"]
        return [
            helper.make_node(ops[i % 4], [names[i]], [names[i + 1]], f"{prefix}{i}") for i in range(count)
        ]

    nodes = list(graph.node)
    for info in graph.input:
        nodes = detour(f"{info.name}_in", info.name, f"before_{info.name}") + nodes
        info.name += "_in"
    for info in graph.output:
        nodes += detour(info.name, f"{info.name}_out", f"after_{info.name}")
        info.name += "_out"
    proto.graph.CopyFrom(helper.make_graph(nodes, "g", graph.input, graph.output, graph.initializer))
    return proto


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "verdict", "kind"),
    [
        ("ort-conv-same-dilation", "refused", "node"),
        ("ort-layernorm-keepdims", "wrong", "fusion"),
        ("ort-relu-clip-double", "error", "fusion"),
        ("ov-cast-nan-bool", "wrong", "node"),
        ("ov-matmul-int32", "wrong", "node"),
        ("ov-resize-antialias", "wrong", "node"),
    ],
)
def test_a_reported_fault_is_traced_to_its_own_nodes_and_reproduced(tmp_path, name, verdict, kind):
    fault = json.loads(sample(f"runtime-faults/{name}.json").read_text())
    require_backend(fault["backend"])
    proto = parser.parse_model("\n".join(fault["model"]))
    own = [node.output[0] for node in proto.graph.node]
    inputs = {
        f"{key}_in": np.array(given["values"], float).astype(given["dtype"]).reshape(given["shape"])
        for key, given in fault["inputs"].items()
    }
    np.savez(tmp_path / "inputs.npz", **inputs)
    file = saved(tmp_path, amid_harmless_nodes(proto))
    out = tmp_path / "out"
    flags = ("--backend", fault["backend"], "--inputs", tmp_path / "inputs.npz", "--out", out, "--json")
    finished = opmatrix("diagnose", file, *flags)
    answer = json.loads(finished.stdout)
    (culprit,) = answer["culprits"]
    assert (finished.returncode, answer["verdict"], culprit["kind"]) == (1, verdict, kind)
    assert set(culprit["nodes"]) <= set(own)
    assert len(onnx.load(out / "model.onnx").graph.node) == len(culprit["nodes"])
    script = subprocess.run([sys.executable, "reproduce.py"], cwd=out, capture_output=True, text=True)
    assert script.returncode == 1
    assert "expected" in script.stdout if verdict == "wrong" else "ONNXRuntimeError" in script.stderr


def test_a_wrong_node_is_told_from_those_that_inherit_its_error(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "Exp", "Softplus", "Sqrt", "Tanh", "Neg"))
    assert named(diagnosis) == ("wrong", [("node", "Softplus")])
    assert diagnosis.culprits[0].nodes == ["v3"]
    first = next(row for row in diagnosis.growth if row.marks)
    assert (first.op, first.marks) == ("Softplus", ["first divergence", "culprit"])
    assert len(list(diagnosis_lines(diagnosis))) < 24


def test_a_right_model_exits_with_0_and_writes_nothing(tmp_path):
    file = saved(tmp_path, chain("Neg", "Exp", "Tanh"))
    finished = opmatrix("diagnose", file, "--backend", ORT, "--out", tmp_path / "out")
    assert (finished.returncode, finished.stdout.splitlines()[0].split()[-1]) == (0, "right")
    assert "Made-up inputs: v0" in finished.stdout
    assert "3/3 nodes" in finished.stderr
    assert not (tmp_path / "out").exists()


HARMLESS = ("Neg", "Tanh", "Neg", "Exp") * 10


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("ops", "verdict", "culprits"),
    [
        (("Asinh",), "refused", [("node", "Asinh")]),
        (("Cosh",), "error", [("node", "Cosh")]),
        (("Sin", "Atan"), "error", [("fusion", "Sin", "Atan")]),
        (("Cos", "Erf"), "wrong", [("fusion", "Cos", "Erf")]),
        (
            ("Cos", "Erf", "Softplus", "Asinh", "Sin", "Atan"),
            "refused",
            [("fusion", "Cos", "Erf"), ("fusion", "Sin", "Atan"), ("node", "Asinh"), ("node", "Softplus")],
        ),
    ],
)
def test_each_kind_of_fault_is_found(tmp_path, ops, verdict, culprits):
    assert named(diagnosed(tmp_path, chain(*HARMLESS, *ops, "Neg", "Exp"))) == (verdict, culprits)


@pytest.mark.thorough
def test_a_fusion_is_found_although_later_nodes_damp_its_error(tmp_path):
    diagnosis = diagnosed(tmp_path, chain(*HARMLESS[:24], "Cos", "Erf", *HARMLESS))
    assert named(diagnosis) == ("wrong", [("fusion", "Cos", "Erf")])


@pytest.mark.thorough
def test_a_wrong_shape_names_both(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "ReduceMax<axes=[1]>", "Exp"))
    assert named(diagnosis) == ("wrong", [("node", "ReduceMax")])
    assert "expected shape [4, 1], got [4]" in diagnosis.culprits[0].detail


@pytest.mark.thorough
def test_a_fault_that_needs_dynamic_shapes(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "Elu", "Exp", shape="N, 8"))
    assert named(diagnosis) == ("wrong", [("node", "Elu")])
    assert "dynamic shapes" in diagnosis.culprits[0].detail


@pytest.mark.thorough
@pytest.mark.parametrize("place", BODIES)
@pytest.mark.parametrize(
    ("nodes", "found"),
    [
        ("b = Softplus(a)", ("wrong", [("node", "Softplus")])),
        ("k = Cos(a)  b = Erf(k)", ("wrong", [("fusion", "Cos", "Erf")])),
        ("b = Asinh(a)", ("refused", [("node", "Asinh")])),
    ],
)
def test_a_fault_in_a_body_is_put_down_to_its_nodes(tmp_path, place, nodes, found):
    diagnosis = diagnosed(tmp_path, model(BODIES[place] % nodes, local=1))
    assert (named(diagnosis), diagnosis.culprits[0].inside) == (found, place)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("ops", "found"),
    [
        (("RandomNormalLike", "Exp"), ("right", [])),
        (("RandomNormalLike", "Softplus"), ("wrong", [("node", "Softplus")])),
        (("RandomNormalLike", "Cos", "Erf"), ("wrong", [("fusion", "Cos", "Erf")])),
        (("RandomUniformLike", "Exp"), ("wrong", [("node", "RandomUniformLike")])),
    ],
)
def test_random_numbers_are_judged_by_their_distribution_and_hide_nothing(tmp_path, ops, found):
    assert named(diagnosed(tmp_path, chain("Neg", *ops, shape="64, 64"))) == found


@pytest.mark.thorough
@pytest.mark.parametrize("mask", ["-1e9", "-10000", "-3.4e38"])
def test_a_mask_hides_no_fault(tmp_path, mask):
    text = """g (float[4] x) => (float[4] y) <float[4] m = {0, 0, %s, %s}> {
        c = Cos(x)  e = Erf(c)  y = Add(e, m) }"""
    diagnosis = diagnosed(tmp_path, model(text % (mask, mask)))
    assert named(diagnosis) == ("wrong", [("fusion", "Cos", "Erf")])
    assert diagnosis.outputs[0].share > 0.01


@pytest.mark.thorough
def test_a_dead_node_that_the_backend_loads_is_a_culprit(tmp_path):
    proto = model("g (float[4] x) => (float[4] y) { d = Asinh(x)  y = Neg(x) }")
    assert named(diagnosed(tmp_path, proto)) == ("refused", [("node", "Asinh")])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("nodes", "culprits"),
    [
        ("a = Sin(x)  b = Atan(a)  y = Neg(x)", [("fusion", "Sin", "Atan")]),
        ("d = Asinh(x)  y = Cosh(x)", [("node", "Asinh"), ("node", "Cosh")]),
    ],
)
def test_dead_nodes_are_tried_without_a_live_one(tmp_path, nodes, culprits):
    assert named(diagnosed(tmp_path, model(f"g (float[4] x) => (float[4] y) {{ {nodes} }}")))[1] == culprits


@pytest.mark.thorough
def test_a_fusion_is_found_in_a_function_that_draws(tmp_path):
    text = BODIES["function f, as y calls it"] % "n = RandomNormalLike(a)  k = Cos(n)  b = Erf(k)"
    assert named(diagnosed(tmp_path, model(text, local=1))) == ("wrong", [("fusion", "Cos", "Erf")])


@pytest.mark.thorough
def test_a_loops_node_counts_once(tmp_path):
    diagnosis = diagnosed(tmp_path, model(BODIES["body of Loop y"] % "b = Softplus(a)"), against=ORT)
    assert diagnosis.expected_from == {"Opmatrix's references": 4}
    assert not [note for note in diagnosis.notes if "alone" in note]


@pytest.mark.thorough
def test_a_reproduction_leaves_none_of_an_earlier_one(tmp_path):
    out = tmp_path / "out"
    for ops, has_a_second in ((("Softplus", "Cos", "Erf"), True), (("Softplus",), False)):
        opmatrix("diagnose", saved(tmp_path, chain(*ops)), "--backend", PLANTED, "--out", out)
        assert (out / "2").exists() == has_a_second


@pytest.mark.thorough
def test_weights_in_another_file_go_into_the_reproduction(tmp_path):
    proto = model("g (float[2, 64] x) => (float[2, 64] y) { a = MatMul(x, w)  c = Cos(a)  y = Erf(c) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.eye(64, dtype=np.float32), "w"))
    onnx.save(proto, tmp_path / "big.onnx", save_as_external_data=True, location="big.data")
    finished = opmatrix("diagnose", tmp_path / "big.onnx", "--backend", PLANTED, "--out", tmp_path / "out")
    assert "Culprit (fusion of 2 nodes, wrong): Cos c, Erf y" in finished.stdout
    (tmp_path / "big.data").unlink()
    finished = opmatrix("diagnose", tmp_path / "big.onnx", "--backend", ORT)
    assert (finished.returncode, "big.data, which is missing" in finished.stderr) == (2, True)


@pytest.mark.thorough
def test_a_shape_in_another_file_does_not_make_a_refused_node_invalid(tmp_path):
    proto = model("g (float[4] x) => (float[?, ?] y) { y = Expand(x, s) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.array([2, 4]), "s"))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0, location="m.data")
    diagnosis = diagnose(Question(tmp_path / "m.onnx", PLANTED), DiagnosisProgress()).diagnosis
    assert named(diagnosis) == ("refused", [("node", "Expand")])


def test_the_search_keeps_only_what_it_takes():
    for needed in ({0}, {99}, {3, 4}, {1, 50, 98}):
        assert set(smallest(range(100), needed.issubset)) == needed
