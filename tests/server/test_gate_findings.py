"""New findings, in a gate's summary and as a reason to fail it."""

import pytest

from tests.support import declaration, report, result

CLEAN = result("a", dtype="float32", inputs_changed=False)
CHANGING = CLEAN | {"inputs_changed": True}


def seen(observed_class):
    return [{"op": "Add", "class": observed_class, "dtype": "float32", "case": "a", "repeats": 5}]


def timed(op, seconds):
    return {"case": op, "op": op, "dtype": "float32", "size": 1000, "bytes": 8000, "samples": [seconds] * 9}


@pytest.fixture(autouse=True)
def contracts(api):
    for op in ("Add", "Relu"):
        promised = {"determinism": "Deterministic", "side_effect": "Pure", "cost_hint": "Cheap"}
        api.put(f"contracts/ai.onnx/{op}/", promised)


def pull_request(api, *results, **fields):
    return api.upload(report(*results, **{"day": 10, "branch": "fix", "base_branch": "main", **fields}))["id"]


def new(api, run):
    return [(found["kind"], found["op"]) for found in api.get(f"runs/{run}/diff/").json()["new_findings"]]


def test_the_summary_lists_new_findings_and_fails_on_them_when_asked(api, client):
    api.upload(report(CLEAN, day=1, determinism=seen("Deterministic")))
    run = pull_request(api, CHANGING, determinism=seen("NonDeterministic"), key="k")
    lenient, strict = (api.get("gate/", key="k", findings=asked).json() for asked in (0, 1))
    assert [(gate["gate"], gate["lost"]) for gate in (lenient, strict)] == [("pass", 0), ("fail", 2)]
    for gate in (lenient, strict):
        assert "| acme | side-effect | Add | It is Pure by contract" in gate["markdown"]
        assert "| acme | determinism | Add | The contract promises Deterministic" in gate["markdown"]
        assert "✅" not in gate["markdown"]
    assert "&findings=1)" in strict["markdown"]
    assert api.get(f"runs/{run}/diff/", findings=1).json()["gate"] == "fail"
    assert api.get("compare/", head=run, findings="maybe").json()["field"] == "findings"
    page = client.get("/compare/", {"head": run, "findings": 1}).text
    assert "Gate: fail" in page and "changed an input in 1 case(s)" in page
    assert api.findings() == []


@pytest.mark.parametrize(
    "base",
    [
        [{}],
        [{"suite": "other"}, {"results": [CLEAN], "determinism": []}],
        [{}, {"results": [result("a", "skipped")], "determinism": []}],
        [{}, {"results": [result("a", "skipped"), result("b")], "determinism": []}],
    ],
)
def test_a_finding_that_the_base_has_is_not_new(api, base):
    racing = {"determinism": seen("NonDeterministic")}
    for day, fields in enumerate(base, 1):
        api.upload(report(CHANGING, day=day, **racing) | fields)
    assert new(api, pull_request(api, CHANGING, CHANGING | {"case": "b"}, **racing)) == []


def test_a_weaker_class_is_new_and_a_stronger_one_is_not(api):
    api.upload(report(CLEAN, day=1, determinism=seen("DeterministicModuloRounding")))
    assert new(api, pull_request(api, CLEAN, determinism=seen("NonDeterministic"))) == [
        ("determinism", "Add")
    ]
    api.upload(report(CLEAN, day=2, determinism=seen("NonDeterministic")))
    assert new(api, pull_request(api, CLEAN, determinism=seen("DeterministicModuloRounding"))) == []


def test_a_backends_first_run_has_no_new_findings(api):
    assert new(api, pull_request(api, CHANGING)) == []


def test_a_pass_in_another_suite_refutes_an_overclaim(api):
    api.declare(declaration("Add", "Relu"))
    api.upload(report(result("sub", op="Sub"), day=1))
    api.upload(report(result("add"), day=1, suite="other"))
    run = pull_request(api, result("sub", op="Sub"), result("a", "fail"), result("r", "fail", "Relu"))
    assert new(api, run) == [("overclaim", "Relu")]


def test_the_new_findings_are_those_that_merging_adds_to_the_matrix(api):
    api.declare(declaration("Add", "Relu", "Mul", complete=True, fast_math=[]))
    flags = [{"flag": flag, "observed": True, "witness": "1 + 1"} for flag in ("NotNaN", "NotInf")]
    before = {"fast_math": flags[:1], "timings": [timed("Add", 1e-6), timed("Relu", 1e-6)]}
    after = {"fast_math": flags, "timings": [timed("Add", 1e-6), timed("Relu", 1e-3)]}
    results = [CHANGING, result("m", "fail", "Mul"), result("s", op="Sub"), result("law", "fail", None)]
    api.upload(report(CLEAN, day=1, suite="laws", **before))
    earlier = api.get("findings/", page_size=1000).json()["results"]
    run = pull_request(api, *results, suite="laws", **after)
    foretold = api.get(f"runs/{run}/diff/").json()["new_findings"]
    api.upload(report(*results, day=11, suite="laws", **after))
    added = [
        found
        for found in api.get("findings/", page_size=1000).json()["results"]
        if found not in earlier and found["kind"] != "floor"
    ]
    assert sorted(found["detail"] for found in foretold) == sorted(found["detail"] for found in added)
    assert {found["kind"] for found in added} == {
        "overclaim",
        "undeclared",
        "side-effect",
        "fast-math",
        "cost",
    }


def test_only_an_issue_for_the_whole_op_excuses_a_broken_contract(api, client):
    api.upload(report(CLEAN, day=1))
    run = pull_request(api, CHANGING)
    api.post("known-issues/", {"op": "Add", "case": "other"})
    assert api.get("gate/", run=run, findings=1).json()["gate"] == "fail"
    assert api.post("known-issues/", {"op": "Add"}).json()["excused_runs"] == [run]
    gate = api.get("gate/", run=run, findings=1).json()
    assert (gate["gate"], "excuses it" in gate["markdown"]) == ("pass", True)


def test_a_finding_on_a_case_that_main_now_skips_is_not_new(api):
    api.declare(declaration({"name": "Add"}, {"name": "Sub", "supported": False}))
    passing = [result("a"), result("b", op="Sub")]
    api.upload(report(*passing, day=1))
    api.upload(report(result("a"), result("b", "skipped", "Sub"), day=2))
    run = api.upload(report(*passing, day=3, branch="fix", base_branch="main"))["id"]
    assert api.get("gate/", run=run, findings=1).json()["gate"] == "pass"
