import json
from contextlib import suppress

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from catalog.models import Backend, Capability, Domain, Floor, HeldBackType, Op, OpVersion
from catalog.views import coverage
from runners.common.json_bytes import MAX_NESTING, BadDocument, parse_json
from tests.support import declaration, report, result

JSON = st.recursive(st.text('[]{}"\\,a'), lambda inner: st.lists(inner, max_size=3))


@given(JSON, st.integers(MAX_NESTING - 3, MAX_NESTING))
def test_only_real_nesting_counts_and_not_brackets_in_text(value, wrappers):
    def depth(nested):
        return 1 + max(map(depth, nested), default=0) if isinstance(nested, list) else 0

    parsed = None
    with suppress(BadDocument):
        parsed = parse_json(f'{{"a": {"[" * wrappers}{json.dumps(value)}{"]" * wrappers}}}'.encode())
    assert (parsed is not None) == (1 + wrappers + depth(value) <= MAX_NESTING)


@pytest.mark.parametrize("address", ["/login/", "/admin/login/"])
def test_failed_logins_are_limited_for_that_address_alone(client, admin_user, address):
    for _ in range(10):
        client.post(address, {"username": "admin", "password": "wrong"})
    right = {"username": "admin", "password": "password"}
    refused = client.post(address, right)
    assert (refused.status_code, "10 failed logins" in refused.text) == (429, True)
    assert client.post(address, right, REMOTE_ADDR="192.0.2.1").status_code == 302


def test_anonymous_requests_are_limited_and_others_are_not(api, client, admin_client, settings):
    settings.ANONYMOUS_RATE = 2
    answers = [client.get("/api/v1/runs/", headers={"Authorization": "Bearer guess"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [401, 401, 429]
    assert "2 anonymous requests a minute" in answers[2].json()["detail"] and answers[2]["Retry-After"]
    assert api.get("runs/").status_code == admin_client.get("/runs/").status_code == 200


@pytest.mark.parametrize("address", ["/?domain=com.acme", "/api/v1/matrix/?domain=com.acme"])
def test_the_matrix_takes_the_same_queries_at_any_size(api, client, address):
    def queries(backends, ops, runs):
        names = [f"Op{n}" for n in range(ops)]
        for slug in (f"b{n}" for n in range(backends)):
            api.declare(declaration(*names, domain="com.acme"), slug)
            for _ in range(runs):
                api.upload(report(*(result(op, op=op) for op in names), slug=slug, domain="com.acme"))
        with CaptureQueriesContext(connection) as made:
            assert f"Op{ops - 1}" in client.get(address).text
        return len(made)

    assert queries(1, 2, 1) == queries(5, 40, 2)


@pytest.mark.parametrize("address", ["/?q=Add", "/api/v1/matrix/?q=Add"])
def test_an_unchanged_matrix_answers_304_and_any_change_is_seen(api, client, address):
    add = Op.objects.get(name="Add")
    onnx = add.domain
    changes = [
        lambda: api.upload(report(result("a"))),
        lambda: api.delete(f"runs/{api.upload(report(result('a', 'fail'), slug='other'))['id'] - 1}/"),
        lambda: api.declare(declaration("Add")),
        lambda: api.put("contracts/ai.onnx/Add/", {"cost_hint": "Expensive"}),
        lambda: api.post("known-issues/", {"op": "Add"}),
        lambda: Op.objects.filter(name="Add").update(marker=True),
        lambda: Floor.objects.create(domain=onnx, name="ours", ops=["Add"]),
        lambda: Floor.objects.filter(name="ours").update(ops=["Add", "Mul"]),
        lambda: Capability.objects.create(domain=onnx, name="sm_90"),
        lambda: Capability.objects.filter(name="sm_90").update(implies=["sm_80"]),
        lambda: HeldBackType.objects.create(op=add, backend=Backend.objects.first(), dtype="int4"),
        lambda: OpVersion.objects.filter(op=add).first().delete(),
        lambda: Domain.objects.create(name="com.acme"),
    ]
    for change in changes:
        seen = {"If-None-Match": client.get(address)["ETag"]}
        assert client.get(address, headers=seen).status_code == 304
        change()
        assert client.get(address, headers=seen).status_code == 200


def test_a_huge_matrix_comes_in_pages(api, client, monkeypatch):
    monkeypatch.setattr(coverage, "_CELLS_A_PAGE", 2)
    api.upload(report(*(result(op, op=op) for op in ("Aa", "Bb", "Cc")), domain="com.acme"))
    pages = [client.get("/", {"domain": "com.acme", "page": n}).text for n in (1, 2)]
    assert [[">Cc<" in page, "<b>3</b> of 3 ops run" in page] for page in pages] == [
        [False, True],
        [True, True],
    ]


def test_search_finds_an_op_in_any_domain(api, client):
    api.upload(report(result("a", op="warp::reduce"), domain="com.acme"))
    assert all(name in client.get("/search/?q=REDUCE").text for name in ("warp::reduce", "ReduceSum"))
    assert client.get("/search/?q=warp::reduce").url == "/ops/com.acme/warp::reduce/"
