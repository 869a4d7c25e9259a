import pytest

from catalog.models import Capability, Domain, Floor, Op
from tests.support import declaration, report, result

ROUTE = "domains/com.acme/"
DOCUMENT = {
    "format": 1,
    "capabilities": [{"name": "sm_90", "implies": ["sm_80"]}],
    "floors": [{"name": "core", "version": 1, "ops": ["warp::reduce"]}],
    "type_capabilities": {"bfloat16": ["sm_80"]},
    "ops": [
        {
            "name": "warp::reduce",
            "aliases": ["wred"],
            "category": "Reductions",
            "marker": False,
            "versions": [{"since": 1, "dtypes": ["float32", "bfloat16"]}],
            "contract": {"determinism": "Deterministic", "side_effect": "Synchronizing"},
            "availability": {
                "min_version": "1.3",
                "max_version": None,
                "capabilities": [["sm_80", "gfx90a"]],
                "extensions": [],
            },
        }
    ],
}


def with_ops(*ops):
    return {"format": 1, "ops": [{"name": op} if isinstance(op, str) else op for op in ops]}


def upload(api, *ops):
    return api.upload(report(*(result(op, op=op) for op in ops), domain="com.acme"))


def test_a_document_comes_back_as_it_was_written(api):
    api.put(ROUTE, DOCUMENT)
    assert api.get(ROUTE).json() == DOCUMENT
    assert api.get("contracts/com.acme/wred/").json()["side_effect"] == "Synchronizing"


def test_pushing_back_what_was_pulled_changes_nothing(api):
    pulled = api.get("domains/ai.onnx/")
    assert api.put("domains/ai.onnx/?dry_run=1", pulled.json()).json()["changes"] == []
    assert api.put("domains/ai.onnx/", pulled.json())["ETag"] == pulled["ETag"]
    assert not Op.objects.filter(contract_is_default=False).exists()


def test_types_are_stored_under_numpys_names_and_a_domains_own_as_written(api):
    sent = with_ops({"name": "a", "versions": [{"since": 1, "dtypes": ["f32", "q4_K"]}]})
    assert api.put(f"{ROUTE}?dry_run=1", sent).json()["warnings"] == ["The type f32 is stored as float32."]
    assert api.put(ROUTE, sent).json()["ops"][0]["versions"][0]["dtypes"] == ["float32", "q4_K"]
    assert list(api.ops(domain="com.acme", dtype="float32")) == ["a"]


def test_a_dry_run_lists_the_changes_and_makes_none(api):
    assert api.put(f"{ROUTE}?dry_run=1", with_ops("a")).json()["changes"] == ["add op a"]
    assert api.put(f"{ROUTE}?dryrun=1", with_ops("a"), 400).json()["field"] == "dryrun"
    assert not Domain.objects.filter(name="com.acme").exists()


def test_a_push_does_not_undo_an_edit_made_since_the_pull(api):
    etag = api.put(ROUTE, DOCUMENT)["ETag"]
    api.put("contracts/com.acme/warp::reduce/", {"cost_hint": "Cheap"})
    api.put(ROUTE, DOCUMENT, 412, **{"If-Match": etag})
    assert api.get(ROUTE).json()["ops"][0]["contract"] == {"cost_hint": "Cheap"}


@pytest.mark.parametrize("added", [[], [{"name": "b"}]], ids=["a push of nothing", "a real push"])
def test_a_later_push_does_not_hide_an_edit_from_an_older_file(api, added):
    def edited_since(etag):
        return api.put(f"{ROUTE}?dry_run=1", with_ops("a") | {"etag": etag}).json()["has_unseen_edits"]

    older = api.put(ROUTE, with_ops("a"))["ETag"].strip('"')
    api.put(ROUTE, with_ops("a", "c"))
    assert (edited_since(None), edited_since(older)) == (False, False)
    api.put("contracts/com.acme/a/", {"cost_hint": "Cheap"})
    pulled = api.get(ROUTE)
    api.put(ROUTE, with_ops(*pulled.json()["ops"], *added))
    assert [edited_since(seen) for seen in (None, older, pulled["ETag"].strip('"'))] == [True, True, False]


def test_an_op_that_is_left_out_is_retired_with_its_results(api):
    api.put(ROUTE, with_ops("a", "b", "unused"))
    upload(api, "a", "b")
    api.put(ROUTE, with_ops("a"))
    ops = api.ops(domain="com.acme")
    assert {name: (op["retired"], op["cells"]["acme"]["measured"]) for name, op in ops.items()} == {
        "a": (False, "full"),
        "b": (True, "full"),
    }
    api.put(ROUTE, with_ops("a", "b"))
    assert api.matrix(domain="com.acme")["backends"][0]["states"]["full"] == 2


def test_a_marker_is_shown_and_neither_counted_nor_required(api):
    floors = [{"name": "core", "ops": ["a", "free"]}]
    api.put(ROUTE, with_ops("a", {"name": "free", "marker": True}) | {"floors": floors})
    upload(api, "a")
    api.declare(declaration("a", domain="com.acme"))
    assert sum(api.matrix(domain="com.acme")["backends"][0]["states"].values()) == 1
    assert ("free" in api.ops(domain="com.acme"), api.findings()) == (True, [])


def test_an_alias_moves_results_and_removing_it_moves_them_back(api):
    upload(api, "wred", "other")
    api.put(ROUTE, DOCUMENT)
    assert api.score("warp::reduce") == ("full", 1, 1)
    api.put(ROUTE, with_ops("warp::reduce", "wred"))
    assert (api.score("warp::reduce")[0], api.score("wred")[0]) == ("untested", "full")


def test_the_admin_merges_and_adopts_what_uploads_added(api, admin_client):
    api.upload(report(result("a", op="add"), result("b", op="Novel")))
    stray, novel, add = (Op.objects.get(name=name).pk for name in ("add", "Novel", "Add"))
    merge = {"action": "merge", "_selected_action": stray, "confirmed": 1, "into": add}
    admin_client.post("/admin/catalog/op/", merge)
    admin_client.post("/admin/catalog/op/", {"action": "adopt", "_selected_action": novel})
    ops = api.ops(domain="ai.onnx")
    assert ("add" in ops, ops["Add"]["cells"]["acme"]["passed"], ops["Novel"]["counted"]) == (False, 1, True)


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        (
            {"capabilities": [{"name": "a", "implies": ["b"]}, {"name": "b", "implies": ["a"]}]},
            "capabilities",
            "a → b → a",
        ),
        (with_ops("a", {"name": "b", "aliases": ["a"]}), "ops[1].aliases[0]", "named twice"),
        (with_ops({"name": "a", "contract": {"cost_hint": "Free"}}), "ops[0].contract.cost_hint", "Cheap"),
        (
            with_ops({"name": "a", "availability": {"min_version": 1.1}}),
            "ops[0].availability.min_version",
            "quotes",
        ),
        (with_ops("a"), "floors[0].ops[0]", "not among the ops"),
        (with_ops("a\nb"), "ops[0].name", "control character"),
        (
            {"type_capabilities": {"bf16": ["a"], "bfloat16": ["b"]}},
            "type_capabilities.bfloat16",
            "named twice",
        ),
        ({"format": 2}, "format", "newer"),
    ],
)
def test_a_bad_document_names_the_field_and_changes_nothing(api, change, field, words):
    api.put(ROUTE, DOCUMENT)
    answer = api.put(ROUTE, DOCUMENT | change, 400).json()
    assert (answer["field"], words in answer["detail"]) == (field, True), answer
    assert api.get(ROUTE).json() == DOCUMENT


def test_the_admin_refuses_a_cycle_by_name(api, admin_client):
    api.put(ROUTE, DOCUMENT)
    form = {"domain": Domain.objects.get(name="com.acme").pk, "name": "sm_80", "implies": ["sm_90"]}
    assert "sm_90 → sm_80 → sm_90" in admin_client.post("/admin/catalog/capability/add/", form).text


def test_a_floor_made_in_the_admin_holds_backends_at_once(api, admin_client):
    api.declare(declaration("Relu"))
    form = {"domain": Domain.objects.get(name="ai.onnx").pk, "name": "edge", "version": 1}
    assert "Convv" in admin_client.post("/admin/catalog/floor/add/", form | {"ops": "Convv"}).text
    admin_client.post("/admin/catalog/floor/add/", form | {"ops": "Relu, Conv\r\nTanh"})
    assert api.get("backends/acme/floor/", floor="edge").json()["missing"] == ["Conv", "Tanh"]
    assert api.findings(op="conv") == [("floor", "Conv", None)]
    built_in = Floor.objects.get(built_in=True).pk
    assert admin_client.get(f"/admin/catalog/floor/{built_in}/change/").status_code == 200
    assert admin_client.get(f"/admin/catalog/floor/{built_in}/delete/").status_code == 403


def opened(client, row):
    """Returns a function that saves the row's form, as it is now, with these changes."""
    url = f"/admin/catalog/{row._meta.model_name}/{row.pk}/change/"
    page = client.get(url).context
    inlines = [inline.formset.management_form for inline in page["inline_admin_formsets"]]
    shown = {field.html_name: field.value() for form in (page["adminform"].form, *inlines) for field in form}
    sent = {
        name: value.replace("\n", "\r\n") if isinstance(value, str) else value
        for name, value in shown.items()
    }
    return lambda **changes: client.post(url, sent | changes)


def test_an_ops_form_saves_only_what_was_changed_in_it(api, admin_client):
    api.put(ROUTE, with_ops({"name": "a", "description": "l1\nl2\n"}))
    save = opened(admin_client, Op.objects.get(name="a"))
    api.put(ROUTE, with_ops({"name": "a", "description": "l1\nl2\n", "aliases": ["b"]}))
    assert save(category="X").status_code == 302
    (op,) = api.get(ROUTE).json()["ops"]
    assert (op["category"], op["aliases"], op["description"]) == ("X", ["b"], "l1\nl2\n")


def test_a_capabilitys_form_replaces_an_unseen_edit_only_once_told_of_it(api, admin_client):
    api.put(ROUTE, DOCUMENT)
    save = opened(admin_client, Capability.objects.get())
    save(aliases="ann")
    assert (save().status_code, Capability.objects.get().aliases) == (302, ["ann"])
    refused = save(aliases="bob")
    assert ("While you were editing" in refused.text, Capability.objects.get().aliases) == (True, ["ann"])
    save(aliases="bob", seen=refused.context["adminform"].form["seen"].value())
    assert Capability.objects.get().aliases == ["bob"]


def test_the_admin_refuses_what_a_document_could_not_hold(api, admin_client):
    api.put(ROUTE, DOCUMENT | {"floors": [{"name": "core", "ops": ["wred"]}]})
    save_op = opened(admin_client, Op.objects.get(name="warp::reduce"))
    assert "The floor core@1 lists" in save_op(aliases="").text
    assert "control character" in save_op(category="a\tb").text
    assert "2147483647" in opened(admin_client, Floor.objects.get(name="core"))(version=3_000_000_000).text


def test_the_built_in_floor_takes_backends(api, admin_client):
    api.declare(declaration("Add"))
    opened(admin_client, Floor.objects.get(built_in=True))(backends=["acme"])
    assert Floor.objects.get(built_in=True).backends == ["acme"]
