"""Verdicts from what real runtimes did."""

import gzip
import json
from functools import cache

import numpy as np
import pytest
from onnx import defs, parser

from catalog.models import Backend
from catalog.queries.model_check import check_model
from runners.model_check.needs import structure_from
from runners.model_check.printing import answer_lines
from runners.suites import UNSWEPT_OPS
from tests.models import model, saved
from tests.support import measured, report, require_backend, sample

pytestmark = pytest.mark.one_database_is_enough

PLANTED = "module:tests.doubles.rewriting"
RESIZE = """g (float[1, 1, 1, 12] x) => (float[1, 1, 1, 6] y) <float[4] s = {{1, 1, 1, 0.5}}> {{
    y = Resize<mode = "linear", antialias = {antialias}>(x, "", s) }}"""
SCATTER = "g (float[4] x, int64[9, 1] i, float[9] u) => (float[4] y) {{ y = ScatterND{attributes}(x, i, u) }}"
BRANCH = """g (bool c, float[2] x) => (float[2] y) { y = If(c) <
    then_branch = a () => (float[2] t) { t = Neg(x) }, else_branch = b () => (float[2] e) { e = Abs(x) }> }"""


@cache
def public_report(slug, suite):
    return json.loads(gzip.decompress(sample(f"reports/{slug}-{suite}.json.gz").read_bytes()))


def upload_cases_of(api, op, slug, suites=("conformance", "sweep")):
    ops = [op] if isinstance(op, str) else op
    for suite in suites:
        whole = public_report(slug, suite)
        api.upload(whole | {"results": [result for result in whole["results"] if result["op"] in ops]})


def faulty_model(name):
    return parser.parse_model(
        "\n".join(json.loads(sample(f"runtime-faults/{name}.json").read_text())["model"])
    )


def answer(proto):
    found = check_model(structure_from(proto.SerializeToString()), list(Backend.objects.all()))
    (only,) = found.backends.values()
    return only


def test_antialias_is_risky_on_openvino_with_constant_scales_and_at_a_version_that_never_tried_it(api):
    upload_cases_of(api, "Resize", "openvino-cpu")
    for proto in (faulty_model("ov-resize-antialias"), model(RESIZE.format(antialias=1), 19)):
        (blocker,) = answer(proto).blockers
        assert (blocker.verdict, blocker.cases[0].outcome) == ("risky", "fail")
        assert "antialias" in blocker.reason and "antialias" in blocker.cases[0].case
    assert [answer(model(RESIZE.format(antialias=0), opset)).verdict for opset in (18, 19)] == [
        "runs",
        "runs",
    ]


def test_an_int32_product_is_risky_on_openvino_though_the_failing_case_holds_b(api):
    upload_cases_of(api, "MatMul", "openvino-cpu")
    (blocker,) = answer(faulty_model("ov-matmul-int32")).blockers
    assert (blocker.verdict, blocker.cases[0].case) == ("risky", "MatMul-13.int32.matrix.wide")


@pytest.mark.thorough
def test_a_cast_that_fails_on_large_values_spares_a_cast_of_sizes(api, tmp_path):
    require_backend("openvino-cpu")
    forms = [f"--case=Cast-13.int64.{form}" for form in ("to-int64", "large-to-int64")]
    api.upload(measured(tmp_path, "openvino-cpu", "--suite=sweep", *forms))
    of_data = model("g (int64[2] x) => (int64[2] y) { y = Cast<to = 7>(x) }")
    of_sizes = model("g (float[N, 2] x) => (int64[2] y) { s = Shape(x)  y = Cast<to = 7>(s) }")
    assert answer(of_data).verdict == "risky"
    assert [(need.op, need.verdict) for need in answer(of_sizes).met] == [("Cast", "runs")]


def test_a_refused_if_of_optional_sequences_does_not_block_an_if_of_tensors(api):
    upload_cases_of(api, "If", "openvino-cpu", ["conformance"])
    found = answer(model(BRANCH, 16))
    assert (found.verdict, found.to_measure[0].suite) == ("unknown", "sweep")
    upload_cases_of(api, "If", "openvino-cpu", ["sweep"])
    assert "If" in [row.op for row in answer(model(BRANCH, 16)).met]


def test_a_failure_on_an_empty_set_is_not_put_down_to_axes_at_other_versions(api):
    upload_cases_of(api, "ReduceMax", "openvino-cpu")
    proto = model("g (float[2, 3] x) => (float[2, 1] y) { y = ReduceMax<axes = [1]>(x) }", 13)
    assert answer(proto).verdict == "runs"


@pytest.mark.thorough
def test_a_race_in_scatternd_18_makes_version_16_risky_only_with_a_reduction(api, tmp_path):
    require_backend("onnxruntime-cpu")
    upload_cases_of(api, "ScatterND", "onnxruntime-cpu")
    cases = [f"--case=ScatterND.float32.{name}" for name in ("apart", "colliding-add")]
    repeated = measured(tmp_path, "onnxruntime-cpu", "--suite=determinism", *cases)
    if all(result["outcome"] != "fail" for result in repeated["results"]):
        pytest.skip("The race did not show on these cores.")
    api.upload(repeated)
    adding = answer(model(SCATTER.format(attributes='<reduction = "add">'), 16))
    assert (adding.verdict, adding.contract.determinism) == ("risky", "NonDeterministic")
    plain = answer(model(SCATTER.format(attributes=""), 16))
    assert (plain.verdict, plain.contract.determinism) == ("runs", "Deterministic")


@pytest.mark.thorough
def test_what_exploring_finds_counts_against_just_the_nodes_that_have_it(api, tmp_path):
    require_backend("onnxruntime-cpu")
    api.upload(measured(tmp_path, "onnxruntime-cpu", "--suite=explore", "--op=Conv", "--op=Slice"))
    proto = faulty_model("ort-conv-same-dilation")
    (blocker,) = answer(proto).blockers
    assert blocker.verdict == "blocked" and "auto_pad=SAME_UPPER, dilations" in blocker.reason
    proto.graph.node[0].attribute.pop()
    assert answer(proto).verdict == "runs"
    backwards = """g (float[4] x) => (float[N] y)
        <int64[1] a = {{-1}}, int64[1] b = {{{end}}}, int64[1] c = {{0}}> {{
        y = Slice(x, a, b, c, a) }}"""
    verdicts = [answer(model(backwards.format(end=end), 13)).verdict for end in (2**63 - 1, 1 - 2**63)]
    assert verdicts == ["risky", "runs"]


@pytest.mark.thorough
def test_the_suite_model_settles_each_model_and_keeps_the_others_cases(api, tmp_path):
    require_backend("onnxruntime-cpu")
    first = model("g (float[4] x) => (float[4] y) { y = Relu(x) }")
    second = model("g (float[2, 3] x) => (float[2, 3] y) { y = Tanh(x) }")
    for proto, verdicts in ((first, ["runs", "unknown"]), (second, ["runs", "runs"])):
        api.upload(measured(tmp_path, "onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, proto)))
        assert [answer(first).verdict, answer(second).verdict] == verdicts


def test_a_failing_product_of_two_vectors_spares_one_of_matrices(api, tmp_path):
    require_backend("onnxruntime-cpu")
    report = measured(tmp_path, "onnxruntime-cpu", "--suite=sweep", "--op=MatMul")
    for result in report["results"]:
        if ".vectors" in result["case"] and result["outcome"] == "pass":
            result |= {"outcome": "error", "message": "no vectors"}
    api.upload(report)
    product = "g (float[{0}] a, float[{0}] b) => (float[{1}] y) {{ y = MatMul(a, b) }}"
    assert answer(model(product.format("5, 5", "5, 5"))).verdict == "runs"
    assert answer(model(product.format("5", ""))).verdict == "risky"


@pytest.mark.parametrize(("factor", "verdict"), [(384, "runs"), (1_000_000_007, "risky")])
def test_a_size_times_a_large_constant_may_not_fit_32_bits(api, factor, verdict):
    upload_cases_of(api, ("Mul", "Shape"), "openvino-cpu")
    text = "g (float[N] x) => (int64[1] y) <int64[1] c = {%d}> { s = Shape(x)  y = Mul(s, c) }"
    assert answer(model(text % factor)).verdict == verdict


def test_a_refused_value_of_an_attribute_does_not_block_another(api):
    upload_cases_of(api, "ScatterND", "openvino-cpu", ["conformance"])  # which refuses "mean"
    text = SCATTER.replace("float", "int64").format(attributes='<reduction = "add">')
    assert answer(model(text, opset=defs.onnx_opset_version())).verdict == "unknown"


def test_a_pass_that_may_need_fixed_sizes_says_so_in_the_terminal(api):
    upload_cases_of(api, ("Shape", "Unsqueeze"), "openvino-cpu")
    proto = model("g (float[4] x, float[N] z) => (float[?, ?] y) { s = Shape(z)  y = Unsqueeze(x, s) }")
    found = check_model(structure_from(proto.SerializeToString()), list(Backend.objects.all()))
    assert "openvino-cpu may need fixed input sizes, for Unsqueeze." in answer_lines(found, "")


def test_only_ops_that_the_sweep_has_are_offered_for_it(api):
    swept = {result["op"] for result in public_report("onnxruntime-cpu", "sweep")["results"]}
    assert swept.isdisjoint(UNSWEPT_OPS)
    upload_cases_of(api, "Relu", "onnxruntime-cpu")
    text = "g (float[2] x, int64 i) => (float[2] y) { s = SequenceConstruct(x)  y = SequenceAt(s, i) }"
    assert answer(model(text)).to_measure[0].ops == ["SequenceConstruct"]


@pytest.mark.parametrize(
    ("phrase", "inputs", "having", "lacking"),
    [
        (
            "unequal pads",
            "[1, 1, 4, 4] x, float[1, 1, 3, 3]",
            "Conv<pads = [0, 0, 1, 1]>(x, w)",
            "Conv(x, w)",
        ),
        ("an empty tensor", "[2] x, float[0]", "Concat<axis = 0>(x, w)", "Concat<axis = 0>(x, x)"),
        ("an axis before the last", "[2, 2] x, float", "Softmax<axis = 0>(x)", "Softmax<axis = 1>(x)"),
        ("a vector as B", "[2, 2] x, float[2]", "MatMul(x, w)", "MatMul(x, x)"),
        ("a diagonal", "[2, 2] x, float", 'Einsum<equation = "ii->i">(x)', 'Einsum<equation = "ij->i">(x)'),
        ("more than two inputs", "[2] x, float[2]", "Sum(x, w, x)", "Sum(x, w)"),
        ("beta zero", "[2, 2] x, float[2, 2]", "Gemm<beta = 0.0>(x, w)", "Gemm<beta = 2.0>(x, w)"),
    ],
)
def test_an_explored_fault_counts_against_a_node_that_shows_its_phrase(api, phrase, inputs, having, lacking):
    protos = [model(f"g (float{inputs} w) => (float[] y) {{ y = {node} }}") for node in (having, lacking)]
    case = {"op": protos[0].graph.node[0].op_type, "opset": 17, "dtype": "float32"}
    failing = case | {"case": "b", "outcome": "fail", "features": [phrase]}
    api.upload(report(case | {"case": "a", "outcome": "pass"}, failing, suite="explore"))
    assert [answer(proto).verdict for proto in protos] == ["risky", "runs"]


@pytest.mark.thorough
def test_another_models_refused_shape_blocks_only_its_own_rank(api, tmp_path):
    require_backend("onnxruntime-cpu")
    text = """g (float[{0}] x) => (float[] y) <float[{1}] s = {{{2}}}> {{
        y = Resize<mode = "cubic">(x, "", s) }}"""
    refused = model(text.format("1, 1, 4, 4, 4", 5, "1, 1, 2, 2, 2"))
    running = model(text.format("1, 3, 4, 4", 4, "1, 1, 2, 2"))
    api.upload(measured(tmp_path, "onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, refused)))
    assert (answer(refused).verdict, answer(running).verdict) == ("blocked", "risky")


@pytest.mark.thorough
def test_a_crash_on_an_empty_tensor_counts_where_a_size_is_dynamic_and_blocks_only_a_fixed_zero(
    api, tmp_path
):
    require_backend("onnxruntime-cpu")
    text = "g (float[%s] x) => (float[?] y) { y = Neg(x) }"
    empty, dynamic, fixed = (model(text % size) for size in (0, "N", 4))
    words = ("module:tests.doubles.hidden_faults", "--suite=model", "--model", saved(tmp_path, dynamic))
    api.upload(measured(tmp_path, *words, "--shape=x=0"))
    assert (answer(empty).verdict, answer(dynamic).verdict) == ("blocked", "risky")
    api.upload(measured(tmp_path, *words, "--shape=x=4"))
    assert (answer(dynamic).verdict, answer(fixed).verdict) == ("risky", "runs")


@pytest.mark.thorough
def test_a_pass_on_an_empty_tensor_says_nothing_of_values(api, tmp_path):
    require_backend("onnxruntime-cpu")
    text = "g (float[%s] x) => (float[?] y) { y = Softplus(x) }"  # which this backend gets wrong
    words = (PLANTED, "--suite=model", "--model", saved(tmp_path, model(text % "N")), "--shape=x=0")
    api.upload(measured(tmp_path, *words))
    assert [answer(model(text % size)).verdict for size in (0, "N", 4)] == ["runs", "unknown", "unknown"]
    (need,) = answer(model(text % 4)).blockers
    assert "only with an empty tensor" in need.reason
    assert len(need.cases) == 1


@pytest.mark.thorough
def test_a_crash_on_an_empty_second_input_blocks_no_node_without_one(api, tmp_path):
    require_backend("onnxruntime-cpu")
    text = "g (float[2] x, float[%s] w) => (float[?] y) { y = Concat<axis = 0>(x, w) }"
    words = (PLANTED, "--suite=model", "--model", saved(tmp_path, model(text % "N")))
    crashed = measured(tmp_path, *words, "--shape=w=0")
    crashed["results"][0] |= {"outcome": "crash"}
    api.upload(crashed)
    assert [answer(model(text % size)).verdict for size in (0, "N", 3)] == ["blocked", "risky", "unknown"]


@pytest.mark.thorough
def test_a_model_that_folds_a_node_away_does_not_clear_one_that_cannot(api, tmp_path):
    require_backend("onnxruntime-cpu")
    stopped = model("g (float[4, 8] x) => (seq(float[1, 8]) s) { s = SplitToSequence(x) }")
    folding = model("""g (float[4, 8] x) => (float[1, 8] y) <int64 i = {0}> {
        s = SplitToSequence(x)  y = SequenceAt(s, i) }""")
    verdicts = []
    for proto in (stopped, folding):
        api.upload(measured(tmp_path, PLANTED, "--suite=model", "--model", saved(tmp_path, proto)))
        verdicts.append(answer(stopped).verdict)
    assert verdicts == ["blocked", "risky"]
    assert answer(stopped).blockers[0].reason.startswith("A failure only when run alone in 1 case")


@pytest.mark.thorough
def test_a_slice_that_goes_forwards_does_not_replace_one_that_fails_backwards(api, tmp_path):
    require_backend("onnxruntime-cpu")
    proto = model(
        """g (float[4] x, int64[1] a, int64[1] b, int64[1] c, int64[1] d) => (float[N] y) {
        y = Slice(x, a, b, c, d) }"""
    )
    flags = ("--suite=model", "--model", saved(tmp_path, proto), "--inputs", tmp_path / "inputs.npz")
    for start, end, step in ((-1, 2**63 - 1, -1), (0, 2, 1)):
        np.savez(tmp_path / "inputs.npz", a=[start], b=[end], c=[0], d=[step])
        api.upload(measured(tmp_path, "onnxruntime-cpu", *flags))
        assert answer(proto).verdict == "risky"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "text",
    [
        "g (float[4, 8] x) => (int64[2, ?] y) <float t = {2}> { m = Greater(x, t)  y = NonZero(m) }",
        """g (float[1, 20, 4] b, float[1, 1, 20] s) => (int64[?, 3] y)
            <int64[1] n = {10}, float[1] i = {0.5}, float[1] t = {2}> {
            y = NonMaxSuppression(b, s, n, i, t) }""",
        """g (float[4, 8] x) => (float[?] y) <int64[1] z = {0}, int64[1] m = {-1}> {
            s = Shape(x)  e = Slice(s, z, z)  c = Concat<axis = 0>(e, m)  y = Reshape(x, c) }""",
    ],
)
def test_a_model_with_an_empty_result_is_settled_by_its_own_cases(api, tmp_path, text):
    require_backend("onnxruntime-cpu")
    proto = model(text)
    api.upload(measured(tmp_path, "onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, proto)))
    assert answer(proto).verdict == "runs"


@pytest.mark.thorough
def test_a_crash_on_an_empty_output_blocks_only_a_node_with_one(api, tmp_path):
    require_backend("onnxruntime-cpu")
    text = "g (float[4, 8] x) => (float[?, 8] y) <int64[1] a = {0}, int64[1] b = {%d}> { y = Slice(x, a, b) }"
    words = ("onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, model(text % 0)))
    crashed = measured(tmp_path, *words)
    crashed["results"][0] |= {"outcome": "crash"}
    api.upload(crashed)
    assert [answer(model(text % end)).verdict for end in (0, 2)] == ["blocked", "unknown"]


@pytest.mark.thorough
def test_the_unused_roi_of_a_resize_is_no_empty_tensor(api, tmp_path):
    require_backend("onnxruntime-cpu")
    text = """g (float[%s, 1, 4, 4] x) => (float[?, 1, 8, 8] y)
        <float[0] roi = {}, float[4] s = {1, 1, 2, 2}> { y = Resize(x, roi, s) }"""
    fixed, dynamic = model(text % 1, 11), model(text % "N", 11)
    words = ("onnxruntime-cpu", "--suite=model", "--model", saved(tmp_path, dynamic))
    api.upload(measured(tmp_path, *words))
    crashed = measured(tmp_path, *words, "--shape=x=0,1,4,4")
    crashed["results"][0] |= {"outcome": "crash"}
    api.upload(crashed)
    assert (answer(fixed).verdict, answer(dynamic).verdict) == ("runs", "risky")
