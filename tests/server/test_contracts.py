import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from catalog.models import Op
from catalog.onnx.loader import load_onnx_catalog
from tests.support import report, result

ROUTE = "contracts/ai.onnx/Add/"
LIST = "/admin/catalog/opcontract/"
DEFAULT = {
    "capability_requirements": [],
    "determinism": "Deterministic",
    "side_effect": "Pure",
    "cost_hint": "Cheap",
}


def op(name="Add"):
    return Op.objects.get(domain__name="ai.onnx", name=name)


@pytest.fixture
def editor(db):
    user = User.objects.create_user("erin", is_staff=True)
    user.groups.add(Group.objects.get(name="contract editor"))
    client = Client()
    client.force_login(user)
    return client


def save(editor, **changes):
    """Posts the form as it was while the contract was the default."""
    seen = {name: DEFAULT[name] for name in ("determinism", "side_effect", "cost_hint")}
    form = {**seen, **{f"initial-{name}": value for name, value in seen.items()}}
    form |= {"requires_none": "on", "requirements_seen": '{"value": []}'}
    return editor.post(f"{LIST}{op().pk}/change/", form | changes)


def test_every_onnx_op_has_a_default_that_says_it_is_model_labelled(api, client):
    assert not Op.objects.filter(domain__source="onnx", contract_is_default=False).exists()
    assert api.get(ROUTE).json() == DEFAULT
    assert "model-labelled default" in client.get("/ops/ai.onnx/Add/").text


@pytest.mark.parametrize("edit", [{"cost_hint": "Unknown"}, {}])
def test_loading_never_overwrites_an_edit(api, edit):
    api.put(ROUTE, edit)
    load_onnx_catalog()
    assert api.get(ROUTE).json() == dict.fromkeys(DEFAULT) | edit


@pytest.mark.parametrize(
    ("body", "field", "allowed"),
    [
        ({"determinism": "deterministic"}, "determinism", "DeterministicModuloRounding"),
        ({"side_effect": 3}, "side_effect", "Synchronizing"),
        ({"cost": "Cheap"}, "cost", "cost_hint"),
        ({"capability_requirements": "f16"}, "capability_requirements", "array"),
    ],
)
def test_a_bad_contract_names_the_field_and_changes_nothing(api, body, field, allowed):
    answer = api.put(ROUTE, body, 400).json()
    assert (answer["field"], allowed in answer["detail"], api.get(ROUTE).json()) == (field, True, DEFAULT)


def test_a_put_over_an_unseen_edit_is_refused(api):
    seen = {"If-Match": api.get(ROUTE)["ETag"]}
    api.put(ROUTE, {"cost_hint": "Medium"}, **seen)
    assert "token tests" in api.put(ROUTE, {"cost_hint": "Expensive"}, 412, **seen).json()["detail"]
    assert api.get(ROUTE).json()["cost_hint"] == "Medium"


def test_an_editors_change_reaches_the_pages(api, editor, client):
    assert save(editor, cost_hint="Expensive", capability_requirements=["tensor-cores"]).status_code == 302
    page = client.get("/ops/ai.onnx/Add/").text
    assert "Expensive" in page and "tensor-cores" in page and "model-labelled" not in page
    assert (
        editor.get("/admin/catalog/capability/names/?term=SOR").json()["results"][0]["id"] == "tensor-cores"
    )


def test_a_capability_that_nothing_else_names_is_saved_with_a_warning(api, editor):
    api.put("contracts/ai.onnx/Sub/", {"capability_requirements": ["Float16"]})
    page = editor.get(save(editor, capability_requirements=["Float1", "Float16"]).url).text
    assert ("spelling of Float1:" in page, "spelling of Float16" in page) == (True, False)
    assert op().capability_requirements == ["Float1", "Float16"]


def test_two_people_keep_each_others_fields_and_are_told_of_a_clash(api, editor):
    api.put(ROUTE, DEFAULT | {"cost_hint": "Medium"})
    assert save(editor, side_effect="Atomic").status_code == 302
    assert "this became Medium" in save(editor, cost_hint="Expensive").text
    assert api.get(ROUTE).json() == DEFAULT | {"cost_hint": "Medium", "side_effect": "Atomic"}


def test_the_list_saves_only_what_was_changed_in_it(api, editor):
    api.put(ROUTE, DEFAULT | {"cost_hint": "Medium"})
    row = {f"{mark}form-0-{name}": value for name, value in DEFAULT.items() for mark in ("", "initial-")}
    row |= {"form-0-id": op().pk, "form-0-side_effect": "Atomic"}
    editor.post(LIST, {"form-TOTAL_FORMS": 1, "form-INITIAL_FORMS": 1, "_save": "Save", **row})
    assert api.get(ROUTE).json() == DEFAULT | {"cost_hint": "Medium", "side_effect": "Atomic"}


def test_a_refused_row_stays_in_a_list_that_it_no_longer_matches(api, editor):
    api.put(ROUTE, DEFAULT | {"cost_hint": "Medium"})
    row = {"form-0-id": op().pk, "initial-form-0-cost_hint": "Cheap", "form-0-cost_hint": "Expensive"}
    form = {"form-TOTAL_FORMS": 1, "form-INITIAL_FORMS": 1, "_save": "Save", **row}
    page = editor.post(f"{LIST}?annotation=unannotated", form).text
    assert "this became Medium" in page and '"Expensive" selected' in page and 'name="_save"' in page


def test_the_bulk_action_replaces_an_unseen_edit_only_once_told_of_it(api, editor):
    def confirm(page, **fields):
        seen = page.context["form"]["last_edit_seen"]
        assert str(seen) in page.text
        return editor.post(LIST, chosen | {"confirmed": 1, "last_edit_seen": seen.value(), **fields})

    chosen = {"action": "set_fields", "_selected_action": [op().pk, op("Sub").pk]}
    page = editor.post(LIST, chosen)
    api.put(ROUTE, DEFAULT | {"cost_hint": "Medium"})
    assert confirm(page, side_effect="Atomic").status_code == 302
    refused = confirm(page, cost_hint="Expensive")
    assert ("cost_hint of Add became Medium" in refused.text, op().cost_hint) == (True, "Medium")
    confirm(refused, cost_hint="Expensive")
    assert op().cost_hint == "Expensive"


def test_the_bulk_action_sets_only_the_chosen_fields(api, editor):
    chosen = {"action": "set_fields", "_selected_action": [op().pk, op("Sub").pk]}
    assert "Set fields of 2 contract(s)" in editor.post(LIST, chosen).text
    editor.post(
        LIST, chosen | {"confirmed": 1, "cost_hint": "", "determinism": "keep", "requirements": "keep"}
    )
    assert op().contract == op("Sub").contract
    assert api.get(ROUTE).json() == DEFAULT | {"cost_hint": None}


def test_history_has_api_edits_and_reverts(api, editor):
    api.put(ROUTE, {"cost_hint": "Medium"})
    history = f"{LIST}{op().pk}/history/"
    page = editor.get(history)
    assert "token tests" in page.text
    revert = {"edit": op().contract_edits.last().pk, "seen": page.context["seen"]}
    editor.post(history, revert)
    assert (api.get(ROUTE).json(), op().contract_edits.first().author) == (DEFAULT, "erin")
    assert "Not reverted" in editor.post(history, revert | {"edit": "none"}, follow=True).text


def test_the_list_finds_unannotated_ops(api, editor):
    api.upload(report(result("a", op="Novel")))
    assert [op.name for op in editor.get(f"{LIST}?annotation=unannotated").context["cl"].result_list] == [
        "Novel"
    ]


def test_an_editor_may_edit_contracts_and_little_else(editor):
    for model in ("token", "run", "job", "backend"):
        assert editor.get(f"/admin/catalog/{model}/").status_code == 403
    Group.objects.get().permissions.remove(
        *Group.objects.get().permissions.filter(codename="change_opcontract")
    )
    assert editor.get(f"{LIST}{op().pk}/change/").status_code == 200
    assert save(editor, cost_hint="Expensive").status_code == 403
    assert editor.post(f"{LIST}{op().pk}/history/", {"edit": "none"}).status_code == 403
