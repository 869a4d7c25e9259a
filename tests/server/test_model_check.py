import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog import rates
from catalog.models import Backend
from catalog.queries.model_check import check_model
from runners.documents import SHRUNK_TO
from runners.model_check.needs import structure_from
from tests.models import model, one_op
from tests.server.api import Api
from tests.support import declaration, report, result

UNSQUEEZE = "g (float[2] x{fed}) => (float[1, 2] y) {held} {{ y = Unsqueeze(x, axes) }}"


def case(outcome="pass", op="Relu", version=14, **fields):
    return {"outcome": outcome, "op": op, "version": version, "opset": version, "dtype": "float32", **fields}


def answer(api, proto, *cases, declared=None, **sections):
    if cases:
        api.upload(report(*({"case": str(n), **each} for n, each in enumerate(cases)), **sections))
    if declared:
        api.declare(declared)
    found = check_model(structure_from(proto.SerializeToString()), list(Backend.objects.all()))
    return found.backends["acme"]


@pytest.mark.parametrize(
    ("cases", "declared", "verdict"),
    [
        ([case()], None, "runs"),
        ([case(), case("skipped")], declaration("Add", complete=True), "runs"),
        ([case(), case("fail")], None, "risky"),
        ([case("fail", computed_as="float16")], None, "risky"),
        ([case("fallback")], None, "fallback"),
        ([case("error")], declaration("Relu"), "blocked"),
        ([case("unsupported", dtype="int8", reason="op")], None, "blocked"),
        ([case("unsupported", dtype="int8", reason="type")], None, "unknown"),
        ([case(dtype="float16"), case(version=13), case(lowered=True), case("skipped")], None, "unknown"),
        ([case(), case("unsupported", opset=16, reason="stamp")], None, "blocked"),
        ([case(), case("unsupported", opset=19, reason="stamp")], None, "runs"),
        ([case("fail"), case(opset=17)], None, "runs"),
        ([case("fail"), case(), case(opset=17)], None, "risky"),
        ([case(), case("unsupported", "Add", opset=16, reason="opset")], None, "blocked"),
        ([], declaration("Relu"), "declared"),
        ([], declaration("Relu", target="16"), "blocked"),
        ([], declaration({"name": "Relu", "dtypes": ["float16"]}), "blocked"),
        ([], declaration("Add"), "unknown"),
        ([], declaration("Add", complete=True), "blocked"),
    ],
)
def test_the_verdict(api, cases, declared, verdict):
    assert answer(api, one_op(), *cases, declared=declared).verdict == verdict


@pytest.mark.parametrize(
    ("fed", "held", "verdict"), [("", "<int64[1] axes = {0}>", "runs"), (", int64[1] axes", "", "blocked")]
)
def test_the_cases_with_the_models_constants_outrank_the_rest(api, fed, held, verdict):
    cases = [case("pass", "Unsqueeze", 13, constants=["axes"]), case("error", "Unsqueeze", 13)]
    assert answer(api, model(UNSQUEEZE.format(fed=fed, held=held)), *cases).verdict == verdict


@pytest.mark.parametrize(
    ("attributes", "passes_with", "verdict"),
    [
        ("ceil_mode = 0, strides = [1]", [], "runs"),
        ("ceil_mode = 1", [], "risky"),
        ("strides = [2]", ["strides"], "runs"),
        ("strides = [2]", [], "risky"),
    ],
)
def test_a_fault_spares_a_model_only_if_it_lies_in_a_feature_that_this_lacks(
    api, attributes, passes_with, verdict
):
    pool = model(
        f"g (float[1, 1, 8] x) => (float[1, 1, N] y) {{ y = MaxPool<kernel_shape = [2], {attributes}>(x) }}"
    )
    failing = case("fail", "MaxPool", 12, features=["ceil_mode", "strides"])
    assert answer(api, pool, failing, case("pass", "MaxPool", 12, features=passes_with)).verdict == verdict


@pytest.mark.parametrize(("source", "verdict"), [("Shape", "runs"), ("Identity", "risky")])
def test_a_narrowed_int64_spares_only_sizes(api, source, verdict):
    proto = model(f"g (int64[1] x) => (int64[1] y) {{ s = {source}(x) y = Add(s, s) }}")
    cases = [
        case("pass", op, version, dtype="int64")
        for op, version in (("Shape", 15), ("Identity", 16), ("Add", 14))
    ]
    assert (
        answer(api, proto, *cases, case("fail", "Add", dtype="int64", features=["wide"])).verdict == verdict
    )


@pytest.mark.parametrize(
    ("source", "verdict"), [("Shape(x)", "runs"), ("Identity(c)", "runs"), ("Identity(x)", "fallback")]
)
def test_work_on_sizes_and_constants_may_be_done_on_the_cpu(api, source, verdict):
    proto = model(f"g (int64[1] x) => (int64[1] y) <int64[1] c = {{2}}> {{ s = {source} y = Add(s, s) }}")
    cases = [
        case("fallback", op, version, dtype="int64")
        for op, version in (("Shape", 15), ("Identity", 16), ("Add", 14))
    ]
    assert answer(api, proto, *cases).verdict == verdict


@pytest.mark.parametrize(
    ("op", "version", "dtype", "graph"),
    [
        ("DequantizeLinear", 13, "int8", "<int8 w = {1}, float s = {2}> { y = DequantizeLinear(w, s) }"),
        ("Range", 11, "int64", "<int64 a = {1}> { n = Size(x)  r = Range(a, n, a)  y = Cast<to = 1>(r) }"),
    ],
)
def test_but_not_work_on_quantised_weights_or_on_tensors_that_grow(api, op, version, dtype, graph):
    proto = model(f"g (float[N] x) => (float[M] y) {graph}")
    blockers = answer(api, proto, case("fallback", op, version, dtype=dtype))
    assert (op, "fallback") in [(each.op, each.verdict) for each in (*blockers.blockers, *blockers.doubts)]


@pytest.mark.parametrize(
    ("features", "message", "verdict"),
    [
        (["ceil_mode"], f"Output 0: wrong{SHRUNK_TO} a", "risky"),
        (["ceil_mode", "an empty tensor"], f"Output 0: wrong{SHRUNK_TO} a", "runs"),
        (["ceil_mode"], "Output 0: wrong", "runs"),
    ],
)
def test_exploring_speaks_only_through_what_a_shrunk_case_needs(api, features, message, verdict):
    pool = model(
        "g (float[1, 1, 8] x) => (float[1, 1, N] y) { y = MaxPool<kernel_shape=[2], ceil_mode=1>(x) }"
    )
    explored = case("fail", "MaxPool", 12, case="a", features=features, message=message)
    api.upload(report(explored, suite="explore"))
    assert answer(api, pool).verdict == "unknown"
    assert answer(api, pool, case("pass", "MaxPool", 12, features=["ceil_mode"])).verdict == verdict


def test_a_pass_with_another_second_type_proves_nothing(api):
    cast = model("g (float[2] x) => (int8[2] y) { y = Cast<to = 3>(x) }")
    assert (
        answer(api, cast, case("pass", "Cast", 13, types={"T1": "float32", "T2": "int32"})).verdict
        == "unknown"
    )


def test_an_invalid_model_never_runs(api):
    broken = model("g (float[2] x) => (int8[2] y) { y = Relu(x) }")
    assert "invalid" in answer(api, broken, case()).blockers[0].reason


def test_ways_out_and_the_contract(api):
    found = answer(
        api,
        one_op(),
        case("unsupported"),
        case(version=13),
        case(dtype="float16"),
        case(lowered=True, needs=["Max", "Constant"]),
        determinism=[{"op": "Relu", "class": "NonDeterministic"}],
        fast_math=[{"flag": "NotNaN", "op": op, "observed": True} for op in ("Relu", "Add")],
    )
    assert found.blockers[0].ways_out == [
        "It passes under opset 13.",
        "It passes in float16.",
        "It passes once lowered to Constant, Max.",
    ]
    assert found.ways_out == ["Every need passes under opset 13 of ai.onnx."]
    contract = found.contract
    assert (contract.determinism, contract.determinism_ops) == ("NonDeterministic", ["Relu"])
    assert (contract.fast_math, contract.beyond_floor) == ({"NotNaN": ["Relu"]}, ["Relu"])


def test_the_route_and_the_page_name_the_blocker_and_link_to_its_evidence(api, client):
    api.upload(report({"case": "refused-here", **case("unsupported")}))
    api.upload(report(result("other"), slug="vulkan", domain="spirv"))
    content = one_op().SerializeToString()
    backends = Api().post("model-checks/", content).json()["backends"]
    (blocker,) = backends["acme"]["blockers"]
    assert (list(backends), backends["acme"]["verdict"]) == (["acme"], "blocked")
    assert [blocker[each] for each in ("op", "version", "dtype", "nodes")] == ["Relu", 14, "float32", 1]
    assert "refused-here" in client.get(blocker["url"]).text
    assert blocker["reason"] in client.post("/check/", {"file": SimpleUploadedFile("m.onnx", content)}).text
    assert api.post("model-checks/", content[:20]).json()["field"] == "model"


def test_anonymous_checks_are_limited_and_a_large_file_is_pointed_to_the_command(api, client, monkeypatch):
    assert "opmatrix check" in client.post("/check/", CONTENT_LENGTH=2**31).text
    monkeypatch.setattr(rates.ModelChecks, "rate", "1/min")
    refused = Api().post("model-checks/", b"")
    assert (refused.status_code, "anonymous model checks a minute" in refused.json()["detail"]) == (429, True)
    assert api.post("model-checks/", b"").status_code == 400
