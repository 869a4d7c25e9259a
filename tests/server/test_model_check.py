import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog import rates
from catalog.models import Backend, Job
from catalog.queries.model_check import check_model
from runners.model_check.needs import structure_from
from runners.model_check.printing import answer_lines
from tests.models import model, one_op
from tests.server.api import Api
from tests.server.test_jobs import beat
from tests.support import declaration, report, result

POOL = "g (float[1, 1, 8] x) => (float[1, 1, N] y) { y = MaxPool<kernel_shape = [2], ceil_mode = 1>(x) }"
UNSQUEEZE = "g (float[2] x{fed}) => (float[1, 2] y) {held} {{ y = Unsqueeze(x, axes) }}"


def case(outcome="pass", op="Relu", version=14, **fields):
    return {"outcome": outcome, "op": op, "version": version, "opset": version, "dtype": "float32", **fields}


def answer(api, proto, *cases, declared=None, **sections):
    if cases:
        api.upload(report(*({"case": str(n), **case} for n, case in enumerate(cases)), **sections))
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
        ([case("fail")], None, "risky"),
        ([case("timeout")], None, "risky"),
        ([case("unsupported", features=["odd"], reason="form")], None, "unknown"),
        ([case("unsupported", dtype="seq(int8)", reason="op")], None, "unknown"),
        ([case("unsupported", dtype="int8", reason="op"), case(version=13)], None, "unknown"),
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


@pytest.mark.parametrize(("fed_errors", "verdict"), [(1, "risky"), (2, "runs")])
def test_feeding_an_input_explains_a_failure_only_if_most_such_cases_fail(api, fed_errors, verdict):
    cases = [case("pass", "Unsqueeze", 13, constants=["axes"]), case("pass", "Unsqueeze", 13)]
    cases += [case("error", "Unsqueeze", 13)] * fed_errors
    proto = model(UNSQUEEZE.format(fed="", held="<int64[1] axes = {0}>"))
    assert answer(api, proto, *cases).verdict == verdict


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
    assert (op, "fallback") in [(need.op, need.verdict) for need in (*blockers.blockers, *blockers.doubts)]


@pytest.mark.parametrize(
    ("outcome", "features", "verdict"),
    [
        ("fail", ["ceil_mode"], "risky"),
        ("fail", ["ceil_mode", "a window that overhangs", "a size above 15"], "risky"),
        ("fail", ["ceil_mode", "a size above 63"], "runs"),
        ("fail", ["ceil_mode", "an empty tensor"], "runs"),
        ("fail", ["auto_pad", "auto_pad=SAME_LOWER"], "runs"),
        ("fail", ["auto_pad", "auto_pad=SAME_UPPER"], "risky"),
        ("fail", ["NaN values"], "risky"),
        ("error", ["auto_pad", "auto_pad=SAME_UPPER"], "blocked"),
        ("error", ["ceil_mode"], "risky"),
    ],
)
def test_an_explored_failure_counts_where_the_node_may_have_all_that_it_needs(
    api, outcome, features, verdict
):
    pool = model(
        """g (float[1, 1, 16] x) => (float[1, 1, N] y) {
            y = MaxPool<kernel_shape = [2], ceil_mode = 1, auto_pad = "SAME_UPPER">(x) }"""
    )
    api.upload(report(case(outcome, "MaxPool", 12, case="a", features=features), suite="explore"))
    assert answer(api, pool, case("pass", "MaxPool", 12, features=["ceil_mode"])).verdict == verdict


@pytest.mark.parametrize(
    ("source", "verdict"), [("Shape(like)", "runs"), ("Identity(c)", "runs"), ("Identity(fed)", "blocked")]
)
def test_a_shape_that_follows_from_sizes_counts_as_a_constant(api, source, verdict):
    """The cases are tract's, which reshapes only to a shape that it knows before the run."""
    proto = model(
        f"""g (float[6] x, float[N, M] like, int64[2] fed) => (float[N, M] y) <int64[2] c = {{2, 3}}> {{
            shape = {source}  y = Reshape(x, shape) }}"""
    )
    found = answer(api, proto, case("pass", "Reshape", constants=["shape"]), case("error", "Reshape"))
    (row,) = (row for row in (*found.blockers, *found.met) if row.op == "Reshape")
    assert (row.verdict, "sizes may have to be fixed" in row.reason) == (verdict, source == "Shape(like)")


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([case("fail", version=22, features=["ceil_mode"]), case(version=12)], "risky"),
        (
            [case("fail", version=22, features=["ceil_mode"]), case(version=12, features=["ceil_mode"])],
            "runs",
        ),
        ([case("fail", version=22, features=["ceil_mode", "dilations"]), case(version=12)], "runs"),
        ([case("fail", version=22), case(version=12)], "runs"),
        ([case("fail", version=22, features=["ceil_mode"])], "unknown"),
        ([case("unsupported", version=22, features=["ceil_mode"], reason="form"), case(version=12)], "risky"),
        (
            [case("unsupported", version=22, features=["ceil_mode"], reason="version"), case(version=12)],
            "runs",
        ),
    ],
)
def test_an_attributes_failure_counts_at_a_version_that_never_tried_it(api, cases, verdict):
    assert answer(api, model(POOL), *(fields | {"op": "MaxPool"} for fields in cases)).verdict == verdict


def test_each_node_is_judged_by_its_own_attributes(api):
    proto = model(
        """g (float[1, 1, 8] x) => (float[1, 1, N] y) { a = MaxPool<kernel_shape = [2], ceil_mode = 1>(x)
            b = MaxPool<kernel_shape = [2], strides = [2]>(a)  y = MaxPool<kernel_shape = [1]>(b) }"""
    )
    both = case("fail", "MaxPool", 12, case="a", features=["ceil_mode", "strides"])
    api.upload(report(both, suite="explore"))
    assert answer(api, proto, case("pass", "MaxPool", 12)).verdict == "runs"
    found = answer(api, proto, case("pass", "MaxPool", 12), case("fail", "MaxPool", 12, features=["strides"]))
    assert [(row.verdict, row.nodes) for row in (*found.blockers, *found.met)] == [("risky", 1), ("runs", 2)]


@pytest.mark.parametrize(
    ("other", "own", "verdict"),
    [
        ("unsupported", "pass", "runs"),  # it may have been another mode that was refused
        ("fail", "pass", "risky"),  # generated values at one shape do not undo a wrong result
        ("pass", "error", "risky"),  # it may be another model's node, with other shapes
        ("skipped", "error", "blocked"),
        ("skipped", "skipped", "unknown"),
    ],
)
def test_a_case_of_the_suite_model_ranks_by_the_values_that_it_states(api, other, own, verdict):
    proto = model(
        """g (float[1, 4] x) => (float[1, 8] y) <float[2] s = {1, 2}> {
            y = Resize<mode = "linear">(x, "", s) }"""
    )
    resize = {"op": "Resize", "version": 13, "constants": ["scales"]}
    stated = case(own, **resize, case="node", features=["mode", "scales", "mode=linear"])
    api.upload(report(stated, suite="model", partial=True))
    assert answer(api, proto, case(other, **resize, features=["mode", "scales"])).verdict == verdict


@pytest.mark.parametrize(("outcome", "verdict"), [("error", "risky"), ("unsupported", "blocked")])
def test_an_error_in_a_branch_may_never_happen(api, outcome, verdict):
    proto = model(
        """g (bool c, float[2] x) => (float[2] y) { y = If(c) <
            then_branch = a () => (float[2] t) { t = Relu(x) },
            else_branch = b () => (float[2] e) { e = Relu(x) }> }"""
    )
    assert answer(api, proto, case(outcome), case("pass", "If", 16)).verdict == verdict


@pytest.mark.parametrize(("reason", "verdict"), [("form", "risky"), ("op", "blocked")])
def test_a_node_on_sizes_may_be_folded_away_though_it_fails_alone(api, reason, verdict):
    proto = model("g (float[2] x) => (float[2] y) { s = Shape(x)  y = Reshape(x, s) }")
    cases = [case("unsupported", "Shape", 15, reason=reason), case("pass", "Reshape")]
    assert answer(api, proto, *cases).verdict == verdict


def test_contrib_ops_are_decided_by_their_cases_and_so_is_what_follows_them(api):
    proto = model(
        "g (float[2] x) => (float[2] y) { a = com.microsoft.Gelu(x)  b = Relu(a)  y = Relu(b) }",
        com_microsoft=1,
    )
    gelu = case(op="Gelu", version=None, domain="com.microsoft", opset=1)
    assert answer(api, proto, case(), gelu).verdict == "runs"


def test_a_pass_with_another_second_type_proves_nothing(api):
    cast = model("g (float[2] x) => (int8[2] y) { y = Cast<to = 3>(x) }")
    assert (
        answer(api, cast, case("pass", "Cast", 13, types={"T1": "float32", "T2": "int32"})).verdict
        == "unknown"
    )


def test_an_invalid_model_never_runs(api):
    broken = model("g (float[2] x) => (int8[2] y) { y = Relu(x) }")
    found = answer(api, broken, case())
    assert found.verdict == "unknown" and "invalid" in found.blockers[0].reason
    api.upload(report(case(case="node"), suite="model", partial=True))
    assert answer(api, broken).verdict == "risky"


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
    assert [blocker[field] for field in ("op", "version", "dtype", "nodes")] == ["Relu", 14, "float32", 1]
    assert "refused-here" in client.get(blocker["url"]).text
    assert blocker["reason"] in client.post("/check/", {"file": SimpleUploadedFile("m.onnx", content)}).text
    assert api.post("model-checks/", content[:20]).json()["field"] == "model"


def test_a_need_that_runs_links_to_just_the_cases_that_decided_it(api, client):
    api.upload(
        report(case(case="decides"), case(case="other-type", dtype="int8"), case(case="old", version=13))
    )
    content = one_op().SerializeToString()
    found = Api().post("model-checks/", content).json()
    assert "fusions" in found["not_checked"] and "opmatrix diagnose" in found["not_checked"]
    (row,) = found["backends"]["acme"]["met"]
    assert [deciding["case"] for deciding in row["cases"]] == ["decides"]
    assert row["url"] in client.post("/check/", {"file": SimpleUploadedFile("m.onnx", content)}).text
    page = client.get(row["url"]).text
    assert ("decides" in page, "other-type" in page, "no longer stored" in page) == (True, False, False)
    assert "no longer stored" in client.get(row["url"] + ".0123456789").text


def test_unknown_offers_to_queue_the_sweep_of_what_is_missing(api, admin_client):
    beat(api)
    api.upload(report(result("other"), slug="reference"))
    page = admin_client.post(
        "/check/", {"file": SimpleUploadedFile("m.onnx", one_op().SerializeToString())}
    ).text
    assert "opmatrix run reference --suite=model --model FILE --upload" in page
    fields = dict(re.findall(r'type="hidden" name="(backend|suite|op)" value="([^"]+)"', page))
    assert "Queued 1 job." in admin_client.post("/jobs/start/", fields, follow=True).text
    assert list(Job.objects.values_list("backend__slug", "suite", "ops")) == [
        ("reference", "sweep", ["Relu"])
    ]
    assert "Nothing was queued" in admin_client.post("/jobs/start/", fields | {"op": "No"}, follow=True).text


def test_unknown_says_so_while_the_sweep_is_still_to_come(api, client):
    def page():
        return client.post(
            "/check/", {"file": SimpleUploadedFile("m.onnx", one_op().SerializeToString())}
        ).text

    api.upload(report(result("other"), slug="reference"))
    api.post("jobs/", {"backend": "reference", "suite": "sweep"})
    assert "still measuring" not in page()  # no host would ever take it
    beat(api)
    assert "The server is still measuring its sweep." in page()


@pytest.mark.parametrize("backends", [1, 3, 8])
def test_the_terminals_answer_fits_a_screen(api, monkeypatch, backends):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    ops = ("Relu", "Neg", "Abs", "Exp", "Log", "Sin", "Cos", "Tan", "Erf", "Sqrt", "Ceil", "Floor")
    chain = " ".join(f"v{n + 1} = {op}(v{n})" for n, op in enumerate(ops))
    proto = model(f"g (float[2] v0) => (float[2] v{len(ops)}) {{ {chain} }}")
    for number in range(backends):
        api.upload(report(case("fail", case="a"), slug=f"acme-{number}"))
    found = check_model(structure_from(proto.SerializeToString()), list(Backend.objects.all()))
    lines = list(answer_lines(found, "http://server", model_file="my model.onnx"))
    assert sum(len(line) // 81 + 1 for line in lines) < 24
    assert "opmatrix diagnose 'my model.onnx' --backend" in lines[-1]
    assert any("--suite=model --model 'my model.onnx'" in line for line in lines)


def test_anonymous_checks_are_limited_and_a_large_file_is_pointed_to_the_command(api, client, monkeypatch):
    assert "opmatrix check" in client.post("/check/", CONTENT_LENGTH=2**31).text
    monkeypatch.setattr(rates.ModelChecks, "rate", "1/min")
    refused = Api().post("model-checks/", b"")
    assert (refused.status_code, "anonymous model checks a minute" in refused.json()["detail"]) == (429, True)
    assert api.post("model-checks/", b"").status_code == 400
