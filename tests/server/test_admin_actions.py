"""What the admin lets an editor add, retire, delete and withdraw, and what it says of the rest."""

from django.utils import timezone

from catalog.models import Backend, Domain, Floor, Job, Op, Run, StoredDeclaration, Token
from tests.server.admin_pages import DOCUMENT, ROUTE, a_token, address, onnx
from tests.support import declaration, report, result


def test_a_tokens_page_says_that_it_no_longer_works(admin_client):
    token = a_token()
    assert "This token" not in admin_client.get(address(token)).text
    Token.objects.update(expires_at=timezone.now())
    assert "This token expired at" in admin_client.get(address(token)).text
    Token.objects.revoke()
    assert "This token was revoked at" in admin_client.get(address(token)).text


def add_op(client, name, domain="com.acme", **fields):
    form = {"domain": Domain.objects.get(name=domain).pk, "name": name, **fields}
    return client.post("/admin/catalog/op/add/", form, follow=True)


def test_a_domain_and_an_op_added_in_the_admin_count(api, admin_client):
    admin_client.post("/admin/catalog/domain/add/", {"name": "com.acme", "curated": "on"})
    assert not api.put(f"{ROUTE}?dry_run=1", DOCUMENT).json()["has_unseen_edits"]
    api.upload(report(result("a", op="Fuse"), result("b", "fail", op="fuse"), domain="com.acme"))
    add_op(admin_client, "Fuse", aliases="fuse", category="Fused")
    add_op(admin_client, "Split")
    ops = api.ops(domain="com.acme")
    assert {name: op["counted"] for name, op in ops.items()} == {"Fuse": True, "Split": True}
    assert api.score("Fuse", domain="com.acme") == ("failing", 1, 2)
    assert api.put(f"{ROUTE}?dry_run=1", DOCUMENT).json()["has_unseen_edits"]
    api.put(ROUTE, api.get(ROUTE).json())


def test_what_a_document_could_not_hold_is_not_added(admin_client):
    for name in ("a/b", "a\tb", "ai.onnx", ""):
        assert admin_client.post("/admin/catalog/domain/add/", {"name": name}).context["errors"], name
    for name, aliases in (("Add", ""), ("a\tb", ""), ("X", "Add"), ("X", "X"), ("", "Y"), ("X", "a\tb")):
        assert add_op(admin_client, name, "ai.onnx", aliases=aliases).context["errors"], (name, aliases)
    assert admin_client.post("/admin/catalog/op/add/", {"name": "X"}).context["errors"]


def test_a_retired_op_stops_counting_and_comes_back_as_it_was(api, admin_client):
    def retire(name):
        chosen = {"action": "retire", "_selected_action": Op.objects.get(name=name).pk, "confirmed": 1}
        return admin_client.post("/admin/catalog/op/", chosen, follow=True).text

    ops = [{"name": "Kept"}, {"name": "Gone", "category": "C", "contract": {"cost_hint": "Cheap"}}]
    before = api.put(ROUTE, {"format": 1, "ops": ops, "floors": [{"name": "f", "ops": ["Kept"]}]}).json()
    assert "The floor f@1 lists" in retire("Kept")
    retire("Gone")
    assert list(api.ops(domain="com.acme")) == ["Kept"]
    add_op(admin_client, "Gone")
    assert api.get(ROUTE).json() == before


def test_a_superuser_is_told_why_and_never_that_a_permission_is_lacking(api, admin_client):
    api.upload(report(result("a")))
    api.declare(declaration("Add"))
    job = Job.objects.create(backend=Backend.objects.get(), suite="laws")
    floor = Floor.objects.get(built_in=True)
    rows = [onnx(), Op.objects.get(name="Add"), job, floor]
    rows += (model.objects.get() for model in (Backend, Run, StoredDeclaration))
    addresses = [address(row, "delete") for row in rows]
    addresses += (f"/admin/catalog/{model}/add/" for model in ("backend", "run", "worker", "opcontract"))
    for page_address in addresses:
        page = admin_client.get(page_address)
        assert (page.status_code, "permission" in page.text, bool(page.context["reason"])) == (
            403,
            False,
            True,
        )
    page = admin_client.post(
        "/admin/catalog/floor/", {"action": "delete_selected", "_selected_action": floor.pk}
    )
    assert "loaded again at every start" in page.text and "permission" not in page.text


def test_an_empty_domain_can_be_deleted(admin_client):
    admin_client.post(address(Domain.objects.create(name="com.amce"), "delete"), {"post": "yes"})
    assert not Domain.objects.filter(name="com.amce").exists()


def test_a_runs_page_withdraws_it_after_asking(api, client, admin_client):
    run = api.upload(report(result("a")))["id"]
    page, withdraw = f"/runs/{run}/", f"/runs/{run}/withdraw/"
    assert [withdraw in reader.get(page).text for reader in (client, admin_client)] == [False, True]
    assert withdraw in admin_client.get(address(Run.objects.get())).text
    assert ("cannot be undone" in admin_client.get(withdraw).text, api.score()) == (True, ("full", 1, 1))
    after = admin_client.post(withdraw, follow=True).text
    assert (f"Withdrew Run {run}" in after, withdraw in after, api.score()) == (
        True,
        False,
        ("untested", 0, 0),
    )
    assert "was withdrawn at" in admin_client.get(address(Run.objects.get())).text
    assert api.upload(api.get(f"runs/{run}/report/").json())["id"] != run


def test_the_action_withdraws_only_the_runs_that_it_showed(api, admin_client):
    def confirm(page):
        return admin_client.post(
            "/admin/catalog/run/", chosen | {"confirmed": 1, "rows_seen": page.context["rows_seen"]}
        )

    first = api.upload(report(result("a"), day=1))["id"]
    chosen = {"action": "withdraw", "_selected_action": first, "select_across": 1}
    asked = admin_client.post("/admin/catalog/run/", chosen)
    assert f"Run {first}: nightly on acme" in asked.text
    api.upload(report(result("a"), day=2))
    asked_again = confirm(asked)
    assert ("Withdraw 2 run(s)" in asked_again.text, Run.objects.standing().count()) == (True, 2)
    confirm(asked_again)
    assert Run.objects.standing().count() == 0


def test_a_first_push_is_refused_only_if_it_drops_an_adopted_op(api, admin_client):
    def has_unseen_edits(*names):
        document = {"format": 1, "ops": [{"name": name} for name in names]}
        return api.put("domains/com.acme/?dry_run=1", document).json()["has_unseen_edits"]

    api.upload(report(result("a", op="Foo"), domain="com.acme"))
    admin_client.post(
        "/admin/catalog/op/", {"action": "adopt", "_selected_action": Op.objects.get(name="Foo").pk}
    )
    assert (has_unseen_edits("Foo", "Bar"), has_unseen_edits("Bar")) == (False, True)
