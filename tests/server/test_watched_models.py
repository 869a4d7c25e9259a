import gzip
import json
from itertools import product

import pytest
from django.test import Client

from catalog import rates
from catalog.editing import watched_models as editing
from catalog.models import Backend, Op, Token, WatchedModel
from catalog.queries.model_check import check_model
from catalog.queries.watched import watchlist
from catalog.queries.watched.watchlist import Watchlist
from catalog.views import watched_models as views
from runners.documents import ONLY_AS_ACCURATE
from runners.errors import CannotDo
from runners.fleet.client import Client as RunnerClient
from runners.model_check.needs import structure_from
from tests.models import model, one_op
from tests.server.api import Api
from tests.support import declaration, report, sample

VERSIONS = {"Relu": 14, "Neg": 13, "Abs": 13, "Exp": 13, "Tanh": 13}
# As the first release with watched models stores one. Never change it.
FORMAT_1 = (
    '{"format":1,"structure":{"type":"Structure","opsets":{"ai.onnx":17},"ir_version":8,"ir_opset":15,'
    '"newest_opsets":{"ai.onnx":24},"nodes":1,"needs":[{"domain":"ai.onnx","op":"Relu","version":14,'
    '"opset":17,"dtype":"float32","types":{"T":"float32"},"constants":[],"features":["wide"],'
    '"other_dtypes":[],"on_host":false,"nodes":1,"example":"","from_sizes":[],"variants":[{"features":[],'
    '"possible":["wide"],"on_host":false,"in_branch":false,"nodes":1}]}],"fault":"","faulty_ops":[]}}'
)


def chain(*ops, dtype="float", opset=17):
    nodes = " ".join(f"v{n + 1} = {op}(v{n})" for n, op in enumerate(ops))
    return model(f"g ({dtype}[N] v0) => ({dtype}[N] v{len(ops)}) {{ {nodes} }}", opset)


def watch(name, proto):
    """Without the route's child process, which takes most of a second."""
    return editing.watch(name, structure_from(proto.SerializeToString()), "tests")[0]


def case(op, outcome="pass", **fields):
    version = VERSIONS[op]
    return {"op": op, "outcome": outcome, "version": version, "opset": version, "dtype": "float32", **fields}


def measure(api, *cases, **heading):
    return api.upload(report(*({"case": f"c{n}", **case} for n, case in enumerate(cases)), **heading))


def put(api, name, content):
    return api.client.put(f"/api/v1/watched-models/{name}/", content, "application/octet-stream")


def verdicts(api, slug="acme"):
    return {
        watched["name"]: watched["verdicts"].get(slug)
        for watched in api.get("watched-models/").json()["results"]
    }


def wanted(api):
    return [
        (wanted["harm"], wanted["title"], {row["name"]: row["verdict_after"] for row in wanted["models"]})
        for wanted in api.get("most-wanted/", backend="acme").json()
    ]


@pytest.fixture(autouse=True)
def nothing_judged(monkeypatch):
    monkeypatch.setattr(watchlist, "_CACHES", watchlist.Remembered(10))


def test_a_model_is_watched_replaced_and_forgotten(api):
    measure(api, case("Relu"), case("Neg", "unsupported", reason="op"))
    watch("team/net", one_op("Relu"))
    assert verdicts(api) == {"team/net": "runs"}
    replaced = put(api, "team/net", one_op("Neg").SerializeToString())
    assert (replaced.status_code, replaced.json()["url"]) == (200, "http://testserver/models/team/net/")
    assert verdicts(api) == {"team/net": "blocked"}
    assert Api().get("watched-models/team/net/").json()["backends"]["acme"]["blockers"][0]["op"] == "Neg"
    assert [api.delete("watched-models/team/net/").status_code for _ in range(2)] == [204, 404]
    assert verdicts(api) == {}


def test_no_name_and_no_weight_of_the_model_is_stored(db):
    proto = model(
        """secret_graph (float[secret_size] secret_in) => (int8[secret_size] secret_out)
        <float secret_weight = {0.31415}> {
            [secret_node] secret_sum = Add(secret_in, secret_weight)
            [secret_last] secret_out = LeakyRelu<alpha = 0.31415>(secret_sum)
        }"""
    )
    assert "secret_last" in structure_from(proto.SerializeToString()).fault
    stored = watch("m", proto)
    assert ("secret" in stored.document, "3141" in stored.document) == (False, False)
    assert stored.structure.fault


@pytest.mark.parametrize("name", ["x" * 201, "a\tb", " a", "a//b", "a/../b", "a\u202eb"])
def test_a_bad_name_is_refused_before_the_model_is_read(api, name):
    assert put(api, name.replace("\t", "%09"), b"").json()["field"] == "name"
    with pytest.raises(CannotDo, match="The name to watch it under"):
        RunnerClient("", "").watch_model(name, b"")


def test_the_limits_are_named_and_a_full_list_still_takes_a_replacement(api, monkeypatch):
    monkeypatch.setattr(editing, "MAX_WATCHED_MODELS", 1)
    monkeypatch.setattr(editing, "MAX_WATCHED_NEEDS", 1)
    watch("a", one_op())
    assert "limit is 1 watched models" in put(api, "b", b"").json()["detail"]
    watch("a", one_op("Neg"))
    with pytest.raises(editing.BadDocument, match="2 needs, and the limit for watching is 1"):
        watch("a", chain("Neg", "Abs"))
    assert WatchedModel.objects.get().structure.needs[0].op == "Neg"


def test_a_token_for_some_backends_cannot_change_what_all_share(api):
    Token.objects.update(backends=["acme"])
    assert put(api, "m", b"").status_code == 403


def test_the_first_stored_format_opens_even_with_fields_that_are_gone(api):
    measure(api, case("Relu"))
    with_more = FORMAT_1.replace('"nodes":1,', '"nodes":1,"since_dropped":[],')
    WatchedModel.objects.create(name="old", document=with_more, digest="1", release="0.0.9")
    assert verdicts(api) == {"old": "runs"}
    assert "Opmatrix 0.0.9 read this model" in api.client.get("/models/old/").text


@pytest.mark.parametrize("document", [FORMAT_1[:50], FORMAT_1.replace('"format":1', '"format":2')])
@pytest.mark.thorough
def test_needs_that_cannot_be_read_get_no_verdict_and_spoil_no_page(api, client, document):
    measure(api, case("Relu"))
    watch("good", one_op())
    WatchedModel.objects.create(name="bad", document=document, digest="1")
    assert verdicts(api) == {"bad": None, "good": "runs"}
    assert "cannot be read" in client.get("/models/").text
    assert "Watch the model again" in client.get("/models/bad/").text
    assert api.get("watched-models/bad/").status_code == 409


def test_verdicts_follow_declarations_runs_withdrawals_and_the_catalog(api):
    watch("m", one_op())
    api.declare(declaration("Add"))
    assert verdicts(api) == {"m": "unknown"}
    api.declare(declaration("Relu"))
    assert verdicts(api) == {"m": "declared"}
    measure(api, case("Relu"), day=1)
    assert verdicts(api) == {"m": "runs"}
    broken = measure(api, case("Relu", "fail"), day=2)
    assert verdicts(api) == {"m": "risky"}
    api.delete(f"runs/{broken['id']}/")
    assert verdicts(api) == {"m": "runs"}
    Op.objects.get(domain__name="ai.onnx", name="Relu").versions.create(since=16)
    assert verdicts(api) != {"m": "runs"}


def test_one_backends_run_leaves_the_others_judged(api):
    watch("m", one_op())
    measure(api, case("Relu"))
    measure(api, case("Relu"), slug="other", day=1)
    verdicts(api)
    measure(api, case("Relu", "fail"), slug="other", day=2)
    assert [Watchlist().is_ready(backend) for backend in Backend.objects.all()] == [True, False]


def test_harms_are_ranked_apart_and_only_a_models_last_obstacle_frees_it(api):
    refused = {"outcome": "unsupported", "reason": "op"}
    measure(
        api, case("Relu", **refused), case("Neg", **refused), case("Abs", "fail"), case("Tanh", "fallback")
    )
    for name, ops in {"a": "Relu", "b": "Relu Neg", "c": "Relu Abs", "d": "Abs", "e": "Tanh"}.items():
        watch(name, chain(*ops.split()))
    for name in "wxyz":
        watch(name, chain("Exp"))
    (wrong,) = api.get("faults/").json()
    assert wanted(api) == [
        ("will-not-run", "Relu", {"a": "runs", "b": "blocked", "c": "risky"}),
        ("will-not-run", "Neg", {"b": "blocked"}),
        ("wrong-values", wrong["title"], {"c": "blocked", "d": "runs"}),
        ("other-device", "Tanh", {"e": "runs"}),
        ("not-measured", "Exp", dict.fromkeys("wxyz", "runs")),
    ]


def test_one_fault_in_many_ops_is_one_fix(api):
    message = f"Output 0 is {ONLY_AS_ACCURATE} float32"
    narrowed = [case(op, "fail", dtype="float64", message=message) for op in VERSIONS]
    measure(api, *narrowed)
    watch("m", chain(*VERSIONS, dtype="double"))
    (fault,) = api.get("faults/").json()
    assert wanted(api) == [("wrong-values", fault["title"], {"m": "runs"})]


def test_two_causes_in_one_need_must_both_be_fixed(api):
    measure(api, case("Relu"), case("Relu", "fail"), case("Relu", "crash"))
    watch("m", one_op())
    found = [(harm, models) for harm, _, models in wanted(api)]
    assert found == [("wrong-values", {"m": "risky"}), ("may-not-run", {"m": "risky"})]


def test_adding_an_op_promises_nothing_of_a_type_that_was_never_tried(api):
    measure(api, case("Relu", "unsupported", reason="op", dtype="int8"))
    watch("m", one_op())
    assert wanted(api) == [("will-not-run", "Relu", {"m": "unknown"})]


def test_an_opset_is_wanted_and_an_invalid_model_is_not_the_backends_fault(api):
    api.declare(declaration("Relu", target="16"))
    measure(api, case("Relu"))
    watch("new", one_op(opset=17))
    watch("invalid", model("g (float[2] x) => (int8[2] y) { y = Relu(x) }", opset=16))
    assert verdicts(api) == {"invalid": "unknown", "new": "blocked"}
    assert wanted(api) == [("will-not-run", "Opset 17 of ai.onnx", {"new": "runs"})]


def test_an_op_of_a_custom_domain_is_wanted_but_not_a_need_whose_type_is_unknown(api):
    measure(api, case("Relu"))
    nodes = "a = com.acme.Mystery(x)  b = Neg(a)  y = com.acme.Mystery(b)"
    watch("m", model(f"g (float[2] x) => (float[2] y) {{ {nodes} }}", com_acme=1))
    assert wanted(api) == [("not-measured", "Mystery of com.acme", {"m": "unknown"})]


def test_a_cell_leads_to_the_answer_and_that_to_the_case(api, client):
    measure(api, case("Relu", "fail", case="the-wrong-one"))
    measure(api, case("Relu"), slug="other")
    api.upload(report({"case": "a", "op": "OpFAdd", "outcome": "pass"}, slug="vulkan", domain="spirv"))
    watch("<b>x</b> ?#%", one_op())
    address = "/models/%3Cb%3Ex%3C/b%3E%20%3F%23%25/?backend=acme"
    verdicts(api)  # so that the page is whole at once, on a busy machine too
    table = client.get("/models/").text
    answer = client.get(address).text
    assert (f'href="{address}"' in table, "vulkan" in table) == (True, False)
    assert ('id="on-acme"' in answer, 'id="on-other"' in answer) == (True, False)
    ranking = client.get("/models/?backend=acme").text
    assert "<b>x</b>" not in table + answer + ranking
    (entry,) = api.get("most-wanted/").json()
    evidence = entry["needs"][0]["url"]
    assert evidence in answer and evidence in ranking
    assert "the-wrong-one" in client.get(evidence).text
    assert "the-wrong-one" in client.get(entry["url"]).text


@pytest.mark.thorough
def test_a_slow_page_shows_what_is_done_and_never_an_old_verdict(api, client, monkeypatch):
    watch("m", one_op())
    for slug in ("acme", "other"):
        measure(api, case("Relu"), slug=slug, day=1)
        assert verdicts(api, slug) == {"m": "runs"}
    for slug in ("acme", "other"):
        measure(api, case("Relu", "fail"), slug=slug, day=2)
    monkeypatch.setattr(views, "_PATIENCE_SECONDS", 0)
    first, second = client.get("/models/"), client.get("/models/")
    assert (first["Refresh"], "1 of 2 backends" in first.text) == ("0; url=/models/", True)
    assert 'class="cell works"' not in first.text
    assert ("Refresh" in second, second.text.count('class="cell buggy"')) == (False, 2)


def test_the_empty_pages_say_how_to_fill_them(api, client):
    assert "--watch NAME" in client.get("/models/").text
    stamp = client.get("/pulse/").json()["stamp"]
    watch("m", one_op())
    assert client.get("/pulse/").json()["stamp"] != stamp
    assert "No backend has results" in client.get("/models/").text
    assert "No backend has results" in client.get("/models/m/").text


def test_a_misspelt_backend_is_refused(api, client):
    watch("m", one_op())
    routes = ("watched-models/", "watched-models/m/", "most-wanted/")
    for address in ("/models/", "/models/m/", *(f"/api/v1/{route}" for route in routes)):
        assert client.get(address, {"backend": "acne"}).status_code == 400, address


def test_a_full_answer_counts_as_a_model_check(api, monkeypatch):
    watch("m", one_op())
    monkeypatch.setattr(rates.ModelChecks, "rate", "1/min")
    addresses = ("/models/m/", "/models/m/", "/api/v1/watched-models/m/", "/models/")
    assert [Client().get(address).status_code for address in addresses] == [200, 429, 429, 200]


@pytest.mark.thorough
def test_the_admin_stops_watching(api, admin_client, client):
    address = f"/admin/catalog/watchedmodel/{watch('m', one_op()).pk}/"
    assert f"{address}delete/" in admin_client.get("/models/m/").text
    assert f"{address}delete/" not in client.get("/models/m/").text
    assert admin_client.get(f"{address}change/").status_code == 200
    admin_client.post(f"{address}delete/", {"post": "yes"})
    assert not WatchedModel.objects.exists()


@pytest.mark.thorough
@pytest.mark.one_database_is_enough
def test_the_table_agrees_with_a_check_of_each_model_on_real_evidence(api):
    protos = [
        chain("Relu", op, dtype=dtype, opset=opset)
        for op, dtype, opset in product(("Erf", "Softsign"), ("float", "double", "bfloat16"), (14, 22))
    ]
    contents = [file.read_bytes() for file in sorted(sample("runtime-faults").rglob("*.onnx"))]
    contents += [proto.SerializeToString() for proto in protos]
    structures = {str(number): structure_from(content) for number, content in enumerate(contents)}
    ops = {need.op for structure in structures.values() for need in structure.needs}
    for runtime in ("onnxruntime-cpu", "openvino-cpu"):
        sweep = json.loads(gzip.decompress(sample(f"reports/{runtime}-sweep.json.gz").read_bytes()))
        api.upload(sweep | {"results": [result for result in sweep["results"] if result["op"] in ops]})
    for name, structure in structures.items():
        editing.watch(name, structure, "tests")
    backends = list(Backend.objects.all())
    checked = {name: check_model(structure, backends).backends for name, structure in structures.items()}
    for backend in backends:
        for name, standing in Watchlist().on(backend).items():
            answer = checked[name][backend.slug]
            problems = {(need.op, need.reason) for need in (*answer.blockers, *answer.doubts) if need.op}
            reasons = {
                (shortfall.op, obstacle.reason)
                for shortfall in standing.shortfalls
                for obstacle in shortfall.obstacles
                if shortfall.op
            }
            assert (standing.verdict, reasons) == (answer.verdict, problems), (name, backend)
    assert len({answer.verdict for answers in checked.values() for answer in answers.values()}) > 2
