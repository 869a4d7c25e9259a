"""A button that is pressed after its login has ended."""

import pytest
from django.test import Client

from catalog.models import Backend, Job, KnownIssue
from tests.server.test_every_route import FOR_ADMINS, FOR_EDITORS
from tests.support import report, result

BUTTONS = [route.removeprefix("POST ") for route in (*FOR_EDITORS, *FOR_ADMINS) if route.startswith("POST ")]
PAGE = "/cells/acme/ai.onnx/Add/?dtype=float32"


@pytest.fixture
def job(api, admin_user, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # a quick one
    admin_user.set_password("password")
    admin_user.save()
    api.upload(report(result("a", "fail", dtype="float32")))
    return Job.objects.create(backend=Backend.objects.get(slug="acme"), suite="nightly")


def log_in(client, address):
    return client.post(address, {"username": "admin", "password": "password"}, follow=True)


@pytest.mark.parametrize("require_login", [False, True])
@pytest.mark.parametrize("route", [*BUTTONS, "admin/catalog/job/add/"])
def test_the_login_leads_back_to_the_buttons_page(client, job, settings, route, require_login):
    settings.REQUIRE_LOGIN = require_login
    address = "/" + route.replace("<pk>", str(job.pk)).replace("<slug>", "acme").replace("<fault_id>", "f")
    login = client.post(address, headers={"Referer": f"http://testserver{PAGE}"}).url
    assert "Your login has expired, so nothing was done." in client.get(login).text
    back = log_in(client, login)
    assert (back.redirect_chain, back.status_code) == ([(PAGE, 302)], 200)
    assert "Nothing was done, because your login had expired." in back.text
    assert [job.state for job in Job.objects.all()] == ["queued"]
    assert not KnownIssue.objects.exists()


@pytest.mark.parametrize("referrer", ["", "https://elsewhere.example/jobs/"])
def test_without_a_referrer_of_ours_it_leads_to_the_page_above_the_button(client, job, referrer):
    back = log_in(client, client.post(f"/jobs/{job.pk}/cancel/", headers={"Referer": referrer}).url)
    assert (back.redirect_chain[-1][0], back.status_code) == (f"/jobs/{job.pk}/", 200)
    assert "Nothing was done" in back.text


def test_logging_out_of_an_expired_login_ends_on_no_error(client, job, settings):
    settings.REQUIRE_LOGIN = True
    back = log_in(client, client.post("/logout/").url)
    assert (back.redirect_chain[-1][0], back.status_code) == ("/", 200)
    assert "Nothing was done" not in back.text


def test_a_form_whose_cookies_are_gone_asks_for_the_login(job):
    answer = Client(enforce_csrf_checks=True).post(f"/jobs/{job.pk}/cancel/", headers={"Referer": "/jobs/"})
    assert answer.url == "/login/?next=/jobs/&expired=1"


def test_a_form_from_before_the_latest_login_is_refused_with_a_way_back(job, admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    answer = client.post(f"/jobs/{job.pk}/cancel/", headers={"Referer": "http://testserver/jobs/?page=1"})
    assert answer.status_code == 403
    assert '<a href="/jobs/?page=1">Open the page again</a>' in answer.text
    assert Job.objects.get().state == "queued"


def test_the_api_still_refuses_a_wrong_method(api):
    assert api.get("availability/").status_code == 405
