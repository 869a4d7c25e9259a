import re

from django.contrib.auth.models import User

from catalog.models import Job, Token
from tests.support import report, result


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
