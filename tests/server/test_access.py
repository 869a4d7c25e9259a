import re

import pytest
from django.contrib.auth.models import User

from catalog.models import Job, Token
from catalog.rules.scopes import SCOPES
from tests.server.api import Api
from tests.support import report, result

WRITES = [
    ("upload", "POST", "runs/"),
    ("edit", "DELETE", "runs/1/"),
    ("edit", "POST", "jobs/"),
    ("edit", "POST", "known-issues/"),
    ("edit", "DELETE", "known-issues/1/"),
    ("edit", "PUT", "domains/com.acme/"),
    ("edit", "PUT", "contracts/ai.onnx/Nothing/"),
    ("upload", "PUT", "backends/acme/declaration/"),
    ("upload", "POST", "imports/spirv-grammar/"),
    ("worker", "POST", "jobs/1/claim/"),
    *(
        ("worker", "POST", f"jobs/1/attempts/1/{step}/")
        for step in ("progress", "report", "error", "release")
    ),
]


@pytest.mark.parametrize(("scope", "method", "route"), WRITES)
def test_a_write_needs_a_token_with_its_scope(db, admin_client, scope, method, route):
    def status(client):
        return client.generic(method, f"/api/v1/{route}", "{}").status_code

    assert status(Api().client) == status(admin_client) == 401
    assert status(Api(*(set(SCOPES) - {scope})).client) == 403
    assert status(Api(scope).client) in (400, 404, 409)


def test_a_token_is_stored_hashed_and_can_be_revoked(api):
    assert api.secret not in str(list(Token.objects.values()))
    api.upload(report(result("a")))
    Token.objects.revoke()
    assert "revoked" in api.upload(report(result("a")), 401)["detail"]


def test_the_admin_shows_a_new_token_once(admin_client, client):
    page = admin_client.post("/admin/catalog/token/add/", {"name": "ci", "scopes": ["upload"]}).text
    secret = re.search(r"opm_[\w-]+", page)[0]
    token = Token.objects.with_secret(secret)
    assert (token.name, token.scopes) == ("ci", ["upload"])
    assert secret not in admin_client.get(f"/admin/catalog/token/{token.pk}/change/").text
    admin_client.post("/admin/catalog/token/", {"action": "revoke", "_selected_action": token.pk})
    assert Token.objects.with_secret(secret) is None


def test_requiring_login_closes_everything_but_the_way_in(api, client, admin_client, settings):
    run = api.upload(report(result("a")))["id"]
    settings.REQUIRE_LOGIN = True
    pages = [
        "/",
        "/runs/",
        f"/runs/{run}/",
        "/jobs/",
        "/pulse/",
        "/findings/",
        "/determinism/",
        "/numerics/",
        *("/compare/", "/history/", "/known-issues/", "/badges/acme.svg"),
        "/capabilities/",
        "/availability/",
        "/ops/ai.onnx/Add/",
        "/cells/acme/ai.onnx/Add/",
    ]
    routes = [
        f"/api/v1/{route}/"
        for route in (
            *("matrix", "runs", f"runs/{run}/report", "jobs", "schema", "docs"),
            *("findings", "domains/ai.onnx", "contracts/ai.onnx/Add", "backends/acme/floor"),
        )
    ]
    assert {client.get(page).status_code for page in pages} == {302}
    assert {client.get(route).status_code for route in routes} == {401}
    assert {admin_client.get(address).status_code for address in pages + routes} == {200}
    assert {api.client.get(route).status_code for route in routes} == {200}
    assert client.get("/healthz").status_code == client.get("/login/").status_code == 200


def test_measuring_again_needs_the_permission_and_returns_only_to_this_site(api, client, admin_client):
    api.upload(report(result("a"), slug="reference"))
    button = "/backends/reference/measure/"
    assert client.post(button).url.startswith("/login/")
    client.force_login(User.objects.create_user("reader"))
    assert client.post(button).status_code == 403
    assert not Job.objects.exists()
    assert admin_client.post(button, {"next": "/?q=add"}).url == "/?q=add"
    assert admin_client.post(button, {"next": "//elsewhere.invalid/"}).url == "/backends/reference/"
    assert {job.backend.slug for job in Job.objects.all()} == {"reference"}
