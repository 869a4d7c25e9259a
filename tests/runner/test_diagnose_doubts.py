"""`opmatrix diagnose` accuses no node without evidence, and says what it could not judge."""

import numpy as np
import pytest
from onnx import numpy_helper

from runners.errors import CannotDo
from tests.models import model
from tests.runner.diagnosing import BODIES, OPENVINO, ORT, PLANTED, chain, diagnosed, named
from tests.support import require_backend

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("in_the_checkout")]


@pytest.mark.parametrize(
    ("node", "found"), [("Asinh", ("refused", [("node", "Asinh")])), ("Softplus", ("right", []))]
)
def test_a_branch_that_is_not_taken_counts_only_if_it_stops_the_loading(tmp_path, node, found):
    text = BODIES["then_branch of If y"].replace("{1}", "{0}") % f"b = {node}(a)"
    assert named(diagnosed(tmp_path, model(text))) == found


def test_a_second_backend_judges_an_op_without_a_reference(tmp_path):
    right = diagnosed(tmp_path, chain("Neg", "com.microsoft.FastGelu", "Exp", com_microsoft=1))
    assert (right.verdict, right.expected_from) == ("right", {"Opmatrix's references": 2, ORT: 1})
    wrong = diagnosed(tmp_path, chain("Neg", "com.microsoft.QuickGelu", com_microsoft=1), against=ORT)
    assert named(wrong) == ("wrong", [("node", "QuickGelu")])
    assert wrong.culprits[0].expected_from.startswith(ORT)


def test_what_nothing_can_judge_is_undecided(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "acme.Magic", "Exp", acme=1))
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Magic"])
    assert named(diagnosed(tmp_path, chain("acme.Magic", acme=1), ORT)) == ("refused", [("node", "Magic")])


def test_an_error_that_comes_from_the_inputs_accuses_no_backend(tmp_path):
    proto = model("g (float[N] x) => (float[2, ?] y) <int64[2] s = {2, -1}> { y = Reshape(x, s) }")
    diagnosis = diagnosed(tmp_path, proto, ORT)
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Reshape"])
    assert "may come from the made-up inputs (x [1])" in diagnosis.notes[0]


def test_an_opset_that_is_too_new_accuses_no_node(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Neg", "Exp", opset=99), ORT)
    assert named(diagnosis) == ("refused", [])
    assert "any model with its opsets" in diagnosis.summary


def test_a_dead_node_is_no_culprit_beside_a_live_one(tmp_path):
    require_backend(OPENVINO)  # which has neither op, and drops a dead node
    text = "g (float[2, 2] x) => (float[2, 2] y) { d = Det(x)  n = Neg(x)  y = acme.Magic(n) }"
    assert named(diagnosed(tmp_path, model(text, acme=1), OPENVINO)) == ("refused", [("node", "Magic")])


@pytest.mark.parametrize("op", ["Neg", "RandomNormalLike<seed = 1.0>"])
def test_a_constant_output_that_is_changed_is_no_rounding(tmp_path, op):
    require_backend(OPENVINO)  # which has int64 as int32
    text = """g (float[64] x) => (float[64] y, int64[2] big) {
        n = %s(x)  y = Add(x, n)  big = Constant<value = int64[2] {1099511627776, 5}>() }"""
    diagnosis = diagnosed(tmp_path, model(text % op), OPENVINO)
    assert diagnosis.verdict == "undecided"
    assert "big is a constant" in diagnosis.undecided[0].detail


def test_a_random_model_may_have_a_constant_output(tmp_path):
    text = """g (float[64] x) => (float[64] y, int64 rate) {
        n = RandomNormalLike(x)  y = Add(x, n)  rate = Constant<value = int64 {22050}>() }"""
    assert named(diagnosed(tmp_path, model(text), ORT)) == ("right", [])


@pytest.mark.parametrize(
    ("nodes", "op"),
    [("unused = Softplus(x)  y = Neg(x)", "Softplus"), ("c = Celu(x)  y = Neg(c)", "Celu")],
)
def test_a_node_that_is_wrong_only_alone_is_no_culprit(tmp_path, nodes, op):
    diagnosis = diagnosed(tmp_path, model(f"g (float[8] x) => (float[8] y) {{ {nodes} }}"))
    assert named(diagnosis) == ("right", [])
    assert f"Wrong or refused alone, but not in this model: 1 node ({op})." in diagnosis.notes


def test_a_sequence_that_only_our_cut_exposes_is_no_culprit(tmp_path):
    text = """g (float[4, 8] x) => (float[1, 8] y) <int64 i = {0}> {
        s = SplitToSequence(x)  a = SequenceAt(s, i)  y = Asinh(a) }"""
    assert named(diagnosed(tmp_path, model(text))) == ("refused", [("node", "Asinh")])


def test_an_index_out_of_range_accuses_no_backend(tmp_path):
    require_backend(OPENVINO)  # which gives zeros
    proto = model("g (float[4] x, int64[1] i) => (float[1] y) { a = Gather(x, i)  y = Neg(a) }")
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"i": [9]})
    assert (named(diagnosis), diagnosis.undecided[0].ops) == (("undecided", []), ["Gather"])


def test_an_output_with_open_elements_is_not_called_exact_and_blames_no_other_backend(tmp_path):
    pool = "AveragePool<kernel_shape = [3], strides = [3], ceil_mode = 1, count_include_pad = 1>"
    proto = model(f"g (float[1, 1, 7] x) => (float[1, 1, 3] y) {{ y = {pool}(x) }}", opset=19)
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"x": [[range(1, 8)]]}, against="reference")
    assert (diagnosis.verdict, diagnosis.summary) == ("right", "No node or fusion is at fault.")
    open_elements, against = diagnosis.notes
    assert "Some elements were not judged in 1 node (AveragePool)" in open_elements
    assert "perhaps only for those elements" in against


def test_open_elements_that_nothing_reads_are_not_mentioned(tmp_path):
    proto = model("g (float[4] x) => (float[4] y) { y, mask = Dropout(x) }", opset=10)
    diagnosis = diagnosed(tmp_path, proto, ORT, inputs={"x": [1, 2, 3, 4]})
    assert (diagnosis.verdict, diagnosis.notes) == ("right", [])


def test_an_output_is_exact_only_against_the_references(tmp_path):
    by_witness = chain("com.microsoft.FastGelu", com_microsoft=1)
    assert diagnosed(tmp_path, by_witness, against=ORT).summary == "No node or fusion is at fault."
    assert "v1 is exact" in diagnosed(tmp_path, chain("Neg")).summary


def test_an_invalid_model_accuses_no_backend(tmp_path):
    with pytest.raises(CannotDo, match="a Neg reads lost, which nothing gives"):
        diagnosed(tmp_path, model("g (float[4] x) => (float[4] y) { y = Neg(lost) }"), ORT)
    diagnosis = diagnosed(tmp_path, model("g (int64[4] x) => (int64[4] y) { y = Relu(x) }", opset=13), ORT)
    assert named(diagnosis) == ("undecided", [])


def test_an_against_that_cannot_run_the_model_is_told(tmp_path):
    diagnosis = diagnosed(tmp_path, chain("Asinh"), ORT, against=PLANTED)
    assert "--against does not run the model" in diagnosis.notes[-1]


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


def test_rounding_that_grows_is_no_fault_and_hides_none(tmp_path):
    diagnosis = diagnosed(tmp_path, quantised_layers(12))
    assert named(diagnosis) == ("rounding", [])
    assert "It starts at DynamicQuantizeLinear" in diagnosis.summary
    faulty = quantised_layers(12, "c{0} = Cos(p{0})  r{0} = Erf(c{0})")
    assert named(diagnosed(tmp_path, faulty)) == ("wrong", [("fusion", "Cos", "Erf")])
