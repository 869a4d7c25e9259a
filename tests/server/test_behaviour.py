"""Determinism, side effects and fast-math, from a report to the pages and the findings."""

import pytest

from catalog import ingest
from catalog.models import Backend
from tests.support import declaration, report, result


def repeated(name, op="Add", **fields):
    return {"op": op, "dtype": "float32", "class": name, "repeats": 10, **fields}


def probed(flag, observed=True, op="Div", **fields):
    return {"flag": flag, "op": op, "observed": observed, "witness": "41/41 <b>", **fields}


def test_a_cell_has_the_weakest_class_that_the_filters_keep(api, client):
    racing = repeated("NonDeterministic", dtype="int32", version=14, detail="2 threads <b>")
    api.upload(report(determinism=[repeated("Deterministic"), racing]))
    asked = [{}, {"dtype": "float32"}, {"opset": 13}, {"dtype": "int8"}]
    found = [api.cell(**filters)["determinism"] for filters in asked]
    assert found == ["NonDeterministic", "Deterministic", "Deterministic", None]
    page = client.get("/determinism/?differences=1").text
    assert "observed in 10 repeats" in page and "weaker than promised" in page and ">1 op<" in page
    assert "2 threads &lt;b&gt;" in client.get("/cells/acme/ai.onnx/Add/").text


def test_a_declarations_promise_outranks_the_contracts(api):
    api.upload(report(determinism=[repeated("DeterministicModuloRounding")]))
    assert api.findings(kind="determinism") == [("determinism", "Add", "float32")]
    api.declare(declaration({"name": "Add", "determinism": "DeterministicModuloRounding"}))
    assert api.findings(kind="determinism") == []
    api.declare(declaration("Add"))
    api.put("contracts/ai.onnx/Add/", {})
    assert api.findings(kind="determinism") == []


def test_a_partial_run_leaves_another_versions_observation(api):
    api.upload(report(determinism=[repeated("NonDeterministic", version=7)], day=1))
    api.upload(report(determinism=[repeated("Deterministic", version=14)], day=2, partial=True))
    assert api.cell()["determinism"] == "NonDeterministic"


def test_a_partial_run_replaces_only_what_it_tried_again(api):
    both = [repeated("NonDeterministic", op, case=op) for op in ("Add", "Sub", "Mul")]
    api.upload(report(determinism=both, day=1))
    again = [repeated("Deterministic", case="Add")]
    run = api.upload(report(result("Sub", "unsupported", "Sub"), determinism=again, day=2, partial=True))
    ingest.rebuild(Backend.objects.get())
    assert [api.cell(op)["determinism"] for op in ("Add", "Sub", "Mul")] == [
        "Deterministic",
        None,
        "NonDeterministic",
    ]
    api.delete(f"runs/{run['id']}/")
    assert api.cell("Sub")["determinism"] == "NonDeterministic"


@pytest.mark.parametrize(
    ("declared", "flags"),
    [
        ({}, []),
        ({"complete": True}, ["AllowContraction", "AllowReciprocal"]),
        ({"fast_math": []}, ["AllowContraction", "AllowReciprocal"]),
        ({"fast_math": ["AllowTransform"]}, ["AllowReciprocal"]),
    ],
)
def test_fast_math_is_a_finding_where_a_declaration_does_not_allow_it(api, declared, flags):
    probes = [probed("AllowReciprocal"), probed("AllowContraction", op=None), probed("NotNaN", False)]
    api.upload(report(fast_math=probes))
    api.declare(declaration("Add", **declared))
    found = api.get("findings/", kind="fast-math").json()["results"]
    assert [finding["detail"].split()[0] for finding in found] == flags


def test_the_numerics_page_has_witnesses_errors_and_laws(api, client):
    assert "No probe has run yet" in client.get("/numerics/").text
    errors = [result(name, dtype="float32", ulps=ulps) for name, ulps in (("a", 0.5), ("b", 2.25))]
    api.upload(report(*errors, fast_math=[probed("AllowReciprocal"), probed("NotNaN", False)]))
    api.upload(report(result("write.reads-back", op=None), suite="laws"))
    page = client.get("/numerics/").text
    for words in ("41/41 &lt;b&gt;", "observed in 1/1", "strict in 1/1", " 2.25", "write.reads-back"):
        assert words in page


def test_a_changed_input_and_a_broken_law_are_side_effects(api, client):
    api.upload(
        report(result("a", "fail", dtype="int8", inputs_changed=True), result("b", inputs_changed=False))
    )
    api.upload(report(result("write.reads-back", "fail", None), suite="laws"))
    assert api.findings() == [("side-effect", None, None), ("side-effect", "Add", "int8")]
    assert "Changed an input</b> in 1 of 2 cases" in client.get("/ops/ai.onnx/Add/").text
    assert "break the law write.reads-back" in client.get("/findings/").text
    api.put("contracts/ai.onnx/Add/", {"side_effect": "WritesMemory"})
    assert (api.findings(op="Add"), list(api.ops(side_effect="WritesMemory"))) == ([], ["Add"])


def test_a_cell_says_when_only_constants_pass(api, client):
    held = result("held", op="Unsqueeze", version=25, constants=["axes"])
    api.upload(report(held, result("fed", "unsupported", "Unsqueeze", version=25), day=1))
    assert "version 25 only with constant axes" in client.get("/cells/acme/ai.onnx/Unsqueeze/").text
    api.upload(report(result("fed", op="Unsqueeze", version=25), day=2, partial=True))
    assert "only with constant" not in client.get("/cells/acme/ai.onnx/Unsqueeze/").text


def test_a_refusal_under_a_later_opset_is_not_held_against_an_earlier_one(api):
    later = result("b", "unsupported", "LeakyRelu", version=16, opset=19, reason="stamp")
    api.upload(report(result("a", op="LeakyRelu", version=16, opset=16), later))
    assert [api.score("LeakyRelu", opset=opset)[0] for opset in (18, 19)] == ["full", "partial"]
