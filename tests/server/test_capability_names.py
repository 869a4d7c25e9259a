"""Renaming, deleting or misspelling a capability breaks nothing silently."""

import re

import pytest

from catalog.common.lookalikes import lookalikes
from catalog.models import Capability
from tests.server.admin_pages import DOCUMENT, ROUTE, address, declared, onnx, saver, shown


def test_a_renamed_capability_keeps_its_contracts_and_targets(api, sm_90, admin_client):
    page = saver(admin_client, sm_90)(name="sm_90a").text
    assert "sm_90 stays as an alias, for the contract of New;" in page
    assert Capability.objects.get(name="sm_90a").aliases == ["hopper", "sm_90"]
    assert [api.cell(op, domain="com.acme")["declared"] for op in ("Old", "New")] == ["full", "full"]


def test_a_name_that_nothing_uses_is_not_kept_and_an_alias_may_become_the_name(sm_90, admin_client):
    saver(admin_client, Capability.objects.get(name="sm_100"))(name="sm_101")
    saver(admin_client, sm_90)(name="hopper")
    aliases = dict(Capability.objects.values_list("name", "aliases"))
    assert (aliases["sm_101"], aliases["hopper"]) == ([], ["sm_90"])


@pytest.mark.parametrize("field", ["aliases", "domain"])
def test_losing_a_name_that_is_in_use_takes_a_second_save(sm_90, admin_client, field):
    unchanged = Capability.objects.filter(domain=sm_90.domain, name="sm_90", aliases=["hopper"])
    refused = saver(admin_client, sm_90)(**{field: "" if field == "aliases" else onnx().pk})
    assert "the availability of Either" in refused.text and unchanged.exists()
    admin_client.post(address(sm_90), shown(refused))
    assert not unchanged.exists()


def test_deleting_a_capability_names_its_dependants(sm_90, admin_client):
    selected = {"action": "delete_selected", "_selected_action": sm_90.pk}
    users = [
        "contract of New",
        "availability of Either",
        "type bfloat16",
        "capability sm_100",
        "target of acme",
    ]
    for page in (
        admin_client.get(address(sm_90, "delete")),
        admin_client.post("/admin/catalog/capability/", selected),
    ):
        assert sorted(re.findall(r"<li>The (.*?)</li>", page.text)) == sorted(users)


def test_a_push_warns_of_what_its_capabilities_would_break(api, sm_90):
    def warnings(document):
        return " ".join(api.put(f"{ROUTE}?dry_run=1", document).json()["warnings"])

    assert warnings(DOCUMENT) == ""
    said = warnings(DOCUMENT | {"capabilities": [{"name": "sm_80"}, {"name": "SM90", "aliases": ["hopper"]}]})
    assert "No longer a capability: sm_90. Still named by the contract of New;" in said
    assert "the target of acme" in said and "sm_90 (did you mean SM90?)" in said
    api.declare(declared("SM_90"))
    assert "target of acme that match nothing in com.acme: SM_90 (did you mean sm_90?)" in warnings(DOCUMENT)


def test_a_targets_misspelt_names_get_a_warning(api, sm_90):
    def warnings(**target):
        return api.put("backends/acme/declaration/", declared() | {"target": target}).json()["warnings"]

    assert warnings(capabilities=["sm_90", "hopper", "gfx90a", "sm_75"], extensions=["KHR_x"]) == []
    (said,) = warnings(capabilities=["SM_90"], lacks=["GFX90A"], extensions=["khr_x"])
    assert "SM_90 (did you mean sm_90?), GFX90A (did you mean gfx90a?), khr_x (did you mean KHR_x?)" in said


def test_a_lookalike_differs_in_case_punctuation_or_one_letter_of_a_long_name():
    known = ["sm_90", "f16", "tensor-cores", "StorageBuffer16BitAccess"]
    slips = {"SM-90": "sm_90", "sm90": "sm_90", "tensor_core": "tensor-cores", "tesnor-cores": "tensor-cores"}
    assert lookalikes([*slips, "sm_80", "sm_90a", "bf16", "StorageBuffer18BitAccess"], known) == slips
    assert lookalikes(["SM_90", "sm_90"], known) == {}
