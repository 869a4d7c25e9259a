"""`opmatrix diagnose`, on real runtimes' faults and on planted ones."""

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
from runners.errors import CannotDo
from runners.real_models.inputs import InputChoice
from tests.models import model, saved
from tests.support import ROOT, opmatrix, require_backend, sample

ORT, OPENVINO, PLANTED = "onnxruntime-cpu", "openvino-cpu", "module:tests.doubles.rewriting"
thorough = pytest.mark.thorough


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    require_backend(ORT)
    monkeypatch.chdir(ROOT)


def diagnosed(folder, proto, backend=PLANTED, inputs=None, **others):
    if inputs:
        np.savez(folder / "inputs.npz", **inputs)
    choice = InputChoice(folder / "inputs.npz" if inputs else None)
    return diagnose(
        Question(saved(folder, proto), backend, inputs=choice, **others), DiagnosisProgress()
    ).diagnosis


def named(diagnosis):
    return diagnosis.verdict, sorted((culprit.kind, *culprit.ops) for culprit in diagnosis.culprits)


def chain(*ops, shape="4, 8", **domains):
    """Each op reads the one before it."""
    nodes = "  ".join(f"v{index + 1} = {op}(v{index})" for index, op in enumerate(ops))
    return model(f"g (float[{shape}] v0) => (float[?, ?] v{len(ops)}) {{ {nodes} }}", **domains)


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


@thorough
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
    file, out = saved(tmp_path, amid_harmless_nodes(proto)), tmp_path / "out"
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


@thorough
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


@thorough
def test_a_fusion_is_found_although_later_nodes_damp_its_error(tmp_path):
    diagnosis = diagnosed(tmp_path, chain(*HARMLESS[:24], "Cos", "Erf", *HARMLESS))
    assert named(diagnosis) == ("wrong", [("fusion", "Cos", "Erf")])


@thorough
def test_a_wrong_shape_names_both(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "ReduceMax<axes=[1]>", "Exp"))
    assert named(diagnosis) == ("wrong", [("node", "ReduceMax")])
    assert "expected shape [4, 1], got [4]" in diagnosis.culprits[0].detail


@thorough
def test_a_fault_that_needs_dynamic_shapes(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "Elu", "Exp", shape="N, 8"))
    assert named(diagnosis) == ("wrong", [("node", "Elu")])
    assert "dynamic shapes" in diagnosis.culprits[0].detail


BODIES = {
    "then_branch of If y": """g (float[8] x) => (float[8] y) <bool c = {1}> {
        y = If(c) <then_branch = t () => (float[8] r) { a = Neg(x)  %s  r = Exp(b) },
                   else_branch = e () => (float[8] s) { s = Neg(x) }> }""",
    "body of Loop y": """g (float[8] x) => (float[8] y) <int64 n = {3}, bool go = {1}> {
        y = Loop(n, go, x) <body = t (int64 i, bool c, float[8] v) => (bool d, float[8] r) {
            d = Identity(c)  a = Neg(v)  %s  r = Exp(b) }> }""",
    "function f, as y calls it": """g (float[8] x) => (float[8] y) { y = local.f(x) }
        <domain: "local", opset_import: ["": 17]> f (v) => (r) { a = Neg(v)  %s  r = Exp(b) }""",
}


@thorough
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


@thorough
@pytest.mark.parametrize(
    ("node", "found"), [("Asinh", ("refused", [("node", "Asinh")])), ("Softplus", ("right", []))]
)
def test_a_branch_that_is_not_taken_counts_only_if_it_stops_the_loading(tmp_path, node, found):
    text = BODIES["then_branch of If y"].replace("{1}", "{0}") % f"b = {node}(a)"
    assert named(diagnosed(tmp_path, model(text))) == found


@thorough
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


@thorough
def test_a_second_backend_judges_an_op_without_a_reference(tmp_path):
    right = diagnosed(tmp_path, chain("Neg", "com.microsoft.FastGelu", "Exp", com_microsoft=1))
    assert (right.verdict, right.expected_from) == ("right", {"Opmatrix's references": 2, ORT: 1})
    wrong = diagnosed(tmp_path, chain("Neg", "com.microsoft.QuickGelu", com_microsoft=1), against=ORT)
    assert named(wrong) == ("wrong", [("node", "QuickGelu")])
    assert wrong.culprits[0].expected_from.startswith(ORT)


@thorough
def test_what_nothing_can_judge_is_undecided(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "acme.Magic", "Exp", acme=1))
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Magic"])
    assert named(diagnosed(tmp_path, chain("acme.Magic", acme=1), ORT)) == ("refused", [("node", "Magic")])


@thorough
def test_an_error_that_comes_from_the_inputs_accuses_no_backend(tmp_path):
    proto = model("g (float[N] x) => (float[2, ?] y) <int64[2] s = {2, -1}> { y = Reshape(x, s) }")
    diagnosis = diagnosed(tmp_path, proto, ORT)
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Reshape"])
    assert "may come from the made-up inputs (x [1])" in diagnosis.notes[0]


@thorough
def test_an_opset_that_is_too_new_accuses_no_node(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "Exp", opset=99), ORT)
    assert named(diagnosis) == ("refused", [])
    assert "any model with its opsets" in diagnosis.summary


@thorough
@pytest.mark.parametrize("mask", ["-1e9", "-10000", "-3.4e38"])
def test_a_mask_hides_no_fault(tmp_path, mask):
    text = """g (float[4] x) => (float[4] y) <float[4] m = {0, 0, %s, %s}> {
        c = Cos(x)  e = Erf(c)  y = Add(e, m) }"""
    diagnosis = diagnosed(tmp_path, model(text % (mask, mask)))
    assert named(diagnosis) == ("wrong", [("fusion", "Cos", "Erf")])
    assert diagnosis.outputs[0].share > 0.01


@thorough
def test_a_dead_node_is_no_culprit_beside_a_live_one(tmp_path):
    require_backend(OPENVINO)  # which has neither op, and drops a dead node
    text = "g (float[2, 2] x) => (float[2, 2] y) { d = Det(x)  n = Neg(x)  y = acme.Magic(n) }"
    assert named(diagnosed(tmp_path, model(text, acme=1), OPENVINO)) == ("refused", [("node", "Magic")])


@thorough
def test_a_dead_node_that_the_backend_loads_is_a_culprit(tmp_path):
    proto = model("g (float[4] x) => (float[4] y) { d = Asinh(x)  y = Neg(x) }")
    assert named(diagnosed(tmp_path, proto)) == ("refused", [("node", "Asinh")])


@thorough
@pytest.mark.parametrize(
    ("nodes", "culprits"),
    [
        ("a = Sin(x)  b = Atan(a)  y = Neg(x)", [("fusion", "Sin", "Atan")]),
        ("d = Asinh(x)  y = Cosh(x)", [("node", "Asinh"), ("node", "Cosh")]),
    ],
)
def test_dead_nodes_are_tried_without_a_live_one(tmp_path, nodes, culprits):
    assert named(diagnosed(tmp_path, model(f"g (float[4] x) => (float[4] y) {{ {nodes} }}")))[1] == culprits


@thorough
@pytest.mark.parametrize("op", ["Neg", "RandomNormalLike<seed = 1.0>"])
def test_a_constant_output_that_is_changed_is_no_rounding(tmp_path, op):
    require_backend(OPENVINO)  # which has int64 as int32
    text = """g (float[64] x) => (float[64] y, int64[2] big) {
        n = %s(x)  y = Add(x, n)  big = Constant<value = int64[2] {1099511627776, 5}>() }"""
    diagnosis = diagnosed(tmp_path, model(text % op), OPENVINO)
    assert diagnosis.verdict == "undecided"
    assert "big is a constant" in diagnosis.undecided[0].detail


@thorough
def test_a_random_model_may_have_a_constant_output(tmp_path):
    text = """g (float[64] x) => (float[64] y, int64 rate) {
        n = RandomNormalLike(x)  y = Add(x, n)  rate = Constant<value = int64 {22050}>() }"""
    assert named(diagnosed(tmp_path, model(text), ORT)) == ("right", [])


@thorough
def test_a_fusion_is_found_in_a_function_that_draws(tmp_path):
    text = BODIES["function f, as y calls it"] % "n = RandomNormalLike(a)  k = Cos(n)  b = Erf(k)"
    assert named(diagnosed(tmp_path, model(text, local=1))) == ("wrong", [("fusion", "Cos", "Erf")])


@thorough
@pytest.mark.parametrize(
    ("nodes", "op"),
    [("unused = Softplus(x)  y = Neg(x)", "Softplus"), ("c = Celu(x)  y = Neg(c)", "Celu")],
)
def test_a_node_that_is_wrong_only_alone_is_no_culprit(tmp_path, nodes, op):
    diagnosis = diagnosed(tmp_path, model(f"g (float[8] x) => (float[8] y) {{ {nodes} }}"))
    assert named(diagnosis) == ("right", [])
    assert f"Wrong or refused alone, but not in this model: 1 node ({op})." in diagnosis.notes


@thorough
def test_a_sequence_that_only_our_cut_exposes_is_no_culprit(tmp_path):
    text = """g (float[4, 8] x) => (float[1, 8] y) <int64 i = {0}> {
        s = SplitToSequence(x)  a = SequenceAt(s, i)  y = Asinh(a) }"""
    assert named(diagnosed(tmp_path, model(text))) == ("refused", [("node", "Asinh")])


@thorough
def test_an_index_out_of_range_accuses_no_backend(tmp_path):
    require_backend(OPENVINO)  # which gives zeros
    proto = model("g (float[4] x, int64[1] i) => (float[1] y) { a = Gather(x, i)  y = Neg(a) }")
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"i": [9]})
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Gather"])


@thorough
def test_an_output_with_open_elements_is_not_called_exact_and_blames_no_other_backend(tmp_path):
    pool = "AveragePool<kernel_shape = [3], strides = [3], ceil_mode = 1, count_include_pad = 1>"
    proto = model(f"g (float[1, 1, 7] x) => (float[1, 1, 3] y) {{ y = {pool}(x) }}", opset=19)
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"x": [[range(1, 8)]]}, against="reference")
    assert (diagnosis.verdict, diagnosis.summary) == ("right", "No node or fusion is at fault.")
    open_elements, against = diagnosis.notes
    assert "Some elements were not judged in 1 node (AveragePool)" in open_elements
    assert "perhaps only for those elements" in against


@thorough
def test_open_elements_that_nothing_reads_are_not_mentioned(tmp_path):
    proto = model("g (float[4] x) => (float[4] y) { y, mask = Dropout(x) }", opset=10)
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"x": [1, 2, 3, 4]})
    assert (diagnosis.verdict, diagnosis.notes) == ("right", [])


@thorough
def test_an_output_is_exact_only_against_the_references(tmp_path):
    by_witness = chain("com.microsoft.FastGelu", com_microsoft=1)
    assert diagnosed(tmp_path, by_witness, against=ORT).summary == "No node or fusion is at fault."
    assert "v1 is exact" in diagnosed(tmp_path, chain("Neg")).summary


@thorough
def test_an_invalid_model_accuses_no_backend(tmp_path):
    with pytest.raises(CannotDo, match="a Neg reads lost, which nothing gives"):
        diagnosed(tmp_path, model("g (float[4] x) => (float[4] y) { y = Neg(lost) }"), ORT)
    diagnosis = diagnosed(tmp_path, model("g (int64[4] x) => (int64[4] y) { y = Relu(x) }", opset=13), ORT)
    assert named(diagnosis) == ("undecided", [])


@thorough
def test_a_loops_node_counts_once(tmp_path):
    diagnosis = diagnosed(tmp_path, model(BODIES["body of Loop y"] % "b = Softplus(a)"), against=ORT)
    assert diagnosis.expected_from == {"Opmatrix's references": 4}
    assert not [note for note in diagnosis.notes if "alone" in note]


@thorough
def test_an_against_that_cannot_run_the_model_is_told(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Asinh"), ORT, against=PLANTED)
    assert "--against does not run the model" in diagnosis.notes[-1]


@thorough
def test_a_reproduction_leaves_none_of_an_earlier_one(tmp_path):
    out = tmp_path / "out"
    for ops, has_a_second in ((("Softplus", "Cos", "Erf"), True), (("Softplus",), False)):
        opmatrix("diagnose", saved(tmp_path, chain(*ops)), "--backend", PLANTED, "--out", out)
        assert (out / "2").exists() == has_a_second


def quantised_layers(count, fault=""):
    """Each quantises its input anew, so that a difference in the last place soon becomes a whole level."""
    layer = """q{0}, s{0}, z{0} = DynamicQuantizeLinear(v{0})  m{0} = MatMulInteger(q{0}, w, z{0})
        f{0} = Cast<to=1>(m{0})  t{0} = Mul(s{0}, k)  p{0} = Mul(f{0}, t{0})  {2}  v{1} = Sin(r{0})"""
    middles = [fault if fault and i == count // 2 else "r{0} = Softsign(p{0})" for i in range(count)]
    nodes = "\n".join(layer.format(i, i + 1, middle.format(i)) for i, middle in enumerate(middles))
    proto = model(f"g (float[512, 64] v0) => (float[512, 64] v{count}) <float k = {{0.03}}> {{ {nodes} }}")
    weights = np.random.default_rng(0).integers(-63, 64, (64, 64), np.int8)
    proto.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return proto


@thorough
def test_rounding_that_grows_is_no_fault_and_hides_none(tmp_path):
    diagnosis = diagnosed(tmp_path, quantised_layers(12))
    assert named(diagnosis) == ("rounding", [])
    assert "It starts at DynamicQuantizeLinear" in diagnosis.summary
    faulty = quantised_layers(12, "c{0} = Cos(p{0})  r{0} = Erf(c{0})")
    assert named(diagnosed(tmp_path, faulty)) == ("wrong", [("fusion", "Cos", "Erf")])


@thorough
def test_weights_in_another_file_go_into_the_reproduction(tmp_path):
    proto = model("g (float[2, 64] x) => (float[2, 64] y) { a = MatMul(x, w)  c = Cos(a)  y = Erf(c) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.eye(64, dtype=np.float32), "w"))
    onnx.save(proto, tmp_path / "big.onnx", save_as_external_data=True, location="big.data")
    finished = opmatrix("diagnose", tmp_path / "big.onnx", "--backend", PLANTED, "--out", tmp_path / "out")
    assert "Culprit (fusion of 2 nodes, wrong): Cos c, Erf y" in finished.stdout
    (tmp_path / "big.data").unlink()
    finished = opmatrix("diagnose", tmp_path / "big.onnx", "--backend", ORT)
    assert (finished.returncode, "big.data, which is missing" in finished.stderr) == (2, True)


@thorough
def test_a_shape_in_another_file_does_not_make_a_refused_node_invalid(tmp_path):
    proto = model("g (float[4] x) => (float[?, ?] y) { y = Expand(x, s) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.array([2, 4]), "s"))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0, location="m.data")
    diagnosis = diagnose(Question(tmp_path / "m.onnx", PLANTED), DiagnosisProgress()).diagnosis
    assert named(diagnosis) == ("refused", [("node", "Expand")])


def test_the_search_keeps_only_what_it_takes():
    for needed in ({0}, {99}, {3, 4}, {1, 50, 98}):
        assert set(smallest(range(100), needed.issubset)) == needed
