"""A form that is sent twice is carried out once."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.models import Op, Submission, Token
from tests.server.admin_pages import onnx

PAGE = {"csrfmiddlewaretoken": "a" * 64}


def test_a_repeat_gets_the_first_answer_and_its_warnings(sm_90, admin_client):
    form = {**PAGE, "domain": sm_90.domain_id, "name": "<b>", "implies": ["SM_80"]}
    admin_client.post("/admin/catalog/capability/add/", form)
    del admin_client.cookies["messages"]  # the browser gave that request up
    page = admin_client.post("/admin/catalog/capability/add/", form, follow=True).text
    assert "sent twice" in page and "did you mean sm_80?" in page and "&lt;b&gt;</a>” was added" in page


def test_a_form_that_was_refused_or_changed_or_opened_anew_is_no_repeat(admin_client):
    def add(**fields):
        return admin_client.post(
            "/admin/catalog/op/add/", {**PAGE, "domain": onnx().pk, **fields}, follow=True
        )

    Op.objects.filter(name="Add").update(aliases=["Plus"])
    assert "already an alias of Add" in add(name="Plus").text
    Op.objects.filter(name="Add").update(aliases=[])
    assert ["was added" in add(name=name).text for name in ("Plus", "Minus")] == [True, True]
    assert "already an op" in add(name="Plus", csrfmiddlewaretoken="b" * 64).text


def test_a_late_repeat_does_not_claim_success(admin_client):
    def add():
        return admin_client.post("/admin/catalog/domain/add/", {**PAGE, "name": "a"}, follow=True).text

    add()
    Submission.objects.update(sent_at=timezone.now() - timedelta(hours=1))
    page = add()
    assert "Nothing was done: this form was carried out at" in page and "was added" not in page


def test_old_submissions_are_forgotten(admin_client):
    admin_client.post("/admin/catalog/domain/add/", {**PAGE, "name": "a"})
    Submission.objects.update(sent_at=timezone.now() - timedelta(days=15))
    admin_client.post("/admin/catalog/domain/add/", {**PAGE, "name": "b"})
    assert Submission.objects.count() == 1


@pytest.mark.parametrize(
    "spend",
    [
        lambda: Token.objects.get().note_use(),
        Token.objects.revoke,
        lambda: Token.objects.all().delete(),
        lambda: Token.objects.update(created_at=timezone.now() - timedelta(hours=1)),
    ],
)
def test_a_new_secret_is_not_stored_and_is_repeated_only_while_it_is_fresh(admin_client, spend):
    def add():
        form = {**PAGE, "name": "ci", "scopes": ["upload"]}
        return re.findall(
            r"opm_[\w-]+", admin_client.post("/admin/catalog/token/add/", form, follow=True).text
        )

    (secret,) = add()
    assert (add(), Token.objects.count()) == ([secret], 1)
    kept = str([*Submission.objects.values(), admin_client.cookies, *admin_client.session.items()])
    assert not any(text in kept for text in (secret, secret.encode().hex(), PAGE["csrfmiddlewaretoken"]))
    spend()
    count = Token.objects.count()
    assert (add(), Token.objects.count()) == ([], count)
