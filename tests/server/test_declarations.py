import json

import pytest

from catalog.models import Backend, StoredDeclaration
from tests.support import declaration, report, result

CONV = {"name": "Conv", "versions": [11, None], "dtypes": ["FP32"], "note": "2-D only"}
DECLARED = declaration("Add", CONV, {"name": "Det", "supported": False}, version="2.3.0")


def test_a_declaration_makes_a_column_and_follows_the_filters(api):
    api.declare(DECLARED)
    assert api.get("backends/acme/declaration/").json() == DECLARED
    states = {op: api.cell(op)["declared"] for op in ("Add", "Conv", "Det", "Relu")}
    assert states == {"Add": "full", "Conv": "partial", "Det": "none", "Relu": "unknown"}
    asked = [("float32", 11), ("float32", 10), ("float16", 11), ("float32", 22)]
    found = [api.cell("Conv", dtype=dtype, opset=opset)["declared"] for dtype, opset in asked]
    assert found == ["full", "none", "none", "none"]


def test_earlier_declarations_are_kept_and_a_repeat_adds_none(api, admin_client):
    for document in (DECLARED, DECLARED, declaration("Relu", complete=True)):
        api.declare(document)
    _, earlier = StoredDeclaration.objects.all()
    assert api.get("backends/acme/declaration/", id=earlier.pk).json() == DECLARED
    assert api.cell("Add")["declared"] == "none"
    assert "2-D only" in admin_client.get(f"/admin/catalog/storeddeclaration/{earlier.pk}/change/").text
    admin_client.post(
        "/admin/catalog/storeddeclaration/add/", {"backend": "acme", "document": json.dumps(DECLARED)}
    )
    assert api.cell("Add")["declared"] == "full"


@pytest.mark.parametrize(
    ("sent", "field", "words"),
    [
        (declaration(fast_math=["Fast"]), "fast_math[0]", "AllowContraction"),
        (declaration({"name": "Add", "supported": "yes"}), "opsets[0].ops[0].supported", '"partial"'),
        (declaration({"name": "Add", "versions": [14, 7]}), "opsets[0].ops[0].versions", "after"),
        (declaration({"name": "Add", "dtype": ["int8"]}), "opsets[0].ops[0].dtype", "dtypes"),
        ({"format": 1, "opsets": [{"role": "core"}]}, "opsets[0].role", "extension"),
        ({"format": 1, "opsets": [{}, {"domain": "x"}]}, "opsets[1].role", "only one"),
    ],
)
def test_a_bad_declaration_names_the_field_and_stores_nothing(api, sent, field, words):
    answer = api.declare(sent, status=400)
    assert (answer["field"], words in answer["detail"], Backend.objects.exists()) == (field, True, False), (
        answer
    )


def test_a_required_capability_makes_an_op_unavailable_until_the_target_has_it(api, client):
    api.declare(declaration("Add"))
    api.put("contracts/ai.onnx/Add/", {"capability_requirements": ["f16"]})
    assert (api.cell()["declared"], api.cell()["unavailable"]) == ("none", ["the capability f16"])
    assert "it needs the capability f16" in client.get("/cells/acme/ai.onnx/Add/").text
    api.declare(declaration("Add", capabilities=["f16"]))
    assert api.cell()["declared"] == "full"


def test_only_the_atomic_opset_counts_toward_the_floor(api):
    sent = declaration("Sub", "Add", "Relu")
    sent["opsets"].append({"role": "extension", "ops": ["Mul"]})
    api.declare(sent)
    api.upload(report(result("a"), result("s", op="Sub", lowered=True)))
    floor = api.get("backends/acme/floor/").json()
    assert (floor["domain"], floor["version"], floor["unverified"]) == ("ai.onnx", 21, ["Sub"])
    assert (floor["missing"][:3], len(floor["missing"])) == (["Mul", "Div", "Neg"], 28)
    assert floor["extensions"] == {"ai.onnx": ["Relu"]}


def test_the_floor_agrees_with_the_matrix_on_what_lies_beyond_the_target(api):
    api.declare(declaration("Add", "Swish", {"name": "Mul", "versions": [25, None]}))
    floor = api.get("backends/acme/floor/").json()
    assert (floor["missing"][:2], floor["extensions"]) == (["Sub", "Mul"], {})
    assert (api.cell("Mul")["declared"], api.cell("Swish")["declared"]) == ("none", "none")


def test_an_atomic_opset_in_another_domain_misses_all_30_and_is_not_accused(api):
    api.declare(declaration("Add", domain="com.acme"))
    floor = api.get("backends/acme/floor/").json()
    assert (floor["domain"], len(floor["missing"]), api.findings()) == ("com.acme", 30, [])


def test_findings_link_to_evidence_and_vanish_with_their_cause(api, client):
    api.declare(DECLARED)
    facets = {"version": 11, "dtype": "float32"}
    broken = [result("c", "error", "Conv", **facets), result("d", op="Det", **facets)]
    emulated = result("e", op="Conv", version=11, dtype="float16", computed_as="float32")
    api.upload(report(*broken, emulated))
    assert api.findings(kind="overclaim") == [("overclaim", "Conv", "float32")]
    assert api.findings(kind="undeclared") == [("undeclared", "Det", "float32")]
    assert (api.cell("Conv")["findings"], api.cell("Conv", dtype="float16")["findings"]) == (
        ["overclaim"],
        [],
    )
    assert "no case passes" in client.get(api.get("findings/", op="Conv").json()["results"][0]["url"]).text
    assert "⚑ overclaim" in client.get("/?q=Conv").text
    assert "Det" in client.get("/findings/?kind=undeclared").text
    api.declare(declaration("Det"))
    assert {kind for kind, *_ in api.findings()} == {"floor"}
    assert api.get("findings/", kind="wrong").status_code == 400


def test_the_matrix_switches_among_its_layers(api, client):
    api.declare(DECLARED)
    api.upload(report(result("a")))
    pages = {show: client.get(f"/?q=Add&show={show}").text for show in ("", "both", "measured", "declared")}
    shown = {show: ('class="marks whole"' in page, 'class="claim"' in page) for show, page in pages.items()}
    assert shown == {
        "": (True, False),
        "both": (True, True),
        "measured": (True, False),
        "declared": (False, True),
    }


def test_a_missing_op_that_passes_lowered_says_what_the_lowering_needs(api, client):
    lowered = result("r_expanded", op="Relu", lowered=True, needs=["Constant", "Max"])
    api.upload(report(result("r", "unsupported", "Relu"), lowered))
    assert (api.cell("Relu")["measured"], api.cell("Relu")["works_once_lowered"]) == ("none", True)
    assert "The lowering needs Constant, Max." in client.get("/cells/acme/ai.onnx/Relu/").text


def test_the_repositorys_default_branch_declares_unless_the_backend_has_its_own(api):
    def is_stored():
        route = "backends/acme/declaration/?branch=develop&is_repository_default=1"
        return api.put(route, declaration("Add")).json().get("stored", True)

    assert is_stored()
    Backend.objects.update(default_branch="release")
    assert not is_stored()
