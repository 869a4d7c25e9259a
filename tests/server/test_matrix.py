import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import report, result


def test_a_cell_counts_every_suite_but_no_lowered_or_skipped_case(api):
    half = result("h", dtype="float16", version=14, computed_as="float32")
    api.upload(report(half, result("s", "skipped"), result("l", "fail", lowered=True)))
    api.upload(report(result("h", "unsupported", dtype="int8"), suite="weekly"))
    cell = api.cell()
    assert {dtype: support for dtype, support in cell.pop("types").items() if support != "untested"} == {
        "float16": "works",
        "int8": "unsupported",
    }
    assert cell == {
        "catches": {"float16": ["as float32"]},
        "cost_ratio": None,
        "declared": "unknown",
        "measured": "partial",
        "passed": 1,
        "total": 2,
        "skipped": 1,
        "determinism": None,
        "cost": None,
        "versions": [14],
        "emulated": ["float16 as float32"],
        "older_evidence": [],
        "unavailable": [],
        "findings": [],
        "works_once_lowered": False,
        "lowering_needs": [],
    }
    assert api.score(suite="nightly") == api.score(dtype="float16") == ("full", 1, 1)
    assert api.score(dtype="int8") == ("none", 0, 1)
    assert api.score(dtype="float64") == ("untested", 0, 0)


@pytest.mark.parametrize(
    ("opset", "score"),
    [(7, ("untested", 0, 0)), (13, ("failing", 0, 1)), (18, ("full", 2, 2)), (29, ("partial", 2, 3))],
)
def test_an_opset_keeps_the_cases_of_the_version_that_it_selects(api, opset, score):
    cases = [
        result("old", "fail", version=13, opset=13),
        result("new", version=14, opset=14),
        result("stamp only", opset=17),
        result("too new a stamp", "unsupported", version=14, opset=29, reason="opset"),
        result("no version", "crash"),
    ]
    api.upload(report(*cases))
    assert api.score(opset=opset) == score
    assert api.matrix(domain="ai.onnx")["backends"][0]["refused_opset"] == 29


def test_an_op_without_catalogued_versions_has_those_of_its_cases(api):
    api.upload(
        report(result("a", "fail", "Fused", version=1), result("b", op="Fused", version=3), domain="com.acme")
    )
    assert [api.score("Fused", opset=opset)[0] for opset in (2, 4)] == ["failing", "full"]


def test_an_op_that_the_opset_or_the_type_rules_out_is_no_row(api):
    assert "Gelu" in api.ops(opset=20) and "Gelu" not in api.ops(opset=19)
    assert "Upsample" in api.ops(opset=9) and "Upsample" not in api.ops(opset=10)  # deprecated
    assert "Add" in api.ops(dtype="int8", opset=14) and "Add" not in api.ops(dtype="int8", opset=13)


def test_rows_and_columns_follow_the_filters(api):
    api.upload(report(result("a"), result("s", op="Sub"), result("m", "fail", "MatMul")))
    api.upload(
        report(result("a"), result("s", "unsupported", "Sub"), result("m", "crash", "MatMul"), slug="other")
    )
    api.upload(report(result("x", op="Fused"), slug="foreign", domain="com.acme"))

    def slugs(**filters):
        return [backend["slug"] for backend in api.matrix(**filters)["backends"]]

    assert (slugs(), slugs(domain="ai.onnx")) == (["acme", "foreign", "other"], ["acme", "other"])
    assert slugs(backend=["other", "foreign"]) == ["foreign", "other"]
    assert list(api.ops(domain="ai.onnx", differences=1)) == ["Sub"]
    assert api.ops(differences=0) == api.ops()
    assert list(api.ops(state="failing")) == ["MatMul"]
    assert list(api.ops(q=" matmul", category="Linear algebra")) == ["GroupedMatMul", "MatMul"]
    assert list(api.ops(q="gemm, Einsum,")) == ["Einsum", "Gemm"]
    assert api.ops(q="%") == {}
    assert api.matrix(backend="acne", domain="ai.onxx")["warnings"] == [
        "No backend is named acne.",
        "No domain is named ai.onxx.",
    ]


@pytest.mark.parametrize(
    "query", [{"opset": "new"}, {"opset": 10**30}, {"state": "green"}, {"backend": "\0"}]
)
def test_a_bad_filter_is_named(api, client, query):
    answer = api.get("matrix/", **query)
    assert (answer.status_code, answer.json()["field"]) == (400, *query)
    assert client.get("/", query).status_code == 400


@pytest.mark.parametrize("address", ["/", "/api/v1/matrix/"])
def test_more_backends_take_no_more_queries(api, client, address):
    def queries_after_adding(*slugs):
        for slug in slugs:
            api.upload(report(result("a"), result("n", op=f"Only{slug}"), slug=slug))
        with CaptureQueriesContext(connection) as queries:
            client.get(address)
        return len(queries)

    assert queries_after_adding("a") == queries_after_adding("b", "c", "d")
