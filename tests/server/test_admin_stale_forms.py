"""A form that was opened before another's edit does not undo it."""

import json

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, User

from catalog.admin.base import ModelAdmin
from catalog.models import Backend, Domain, Floor, KnownIssue, Schedule, StoredDeclaration
from tests.server.admin_pages import a_token, address, onnx, saver, shown
from tests.support import declaration


def test_every_admin_has_the_guards():
    assert [
        model_admin
        for model_admin in admin.site._registry.values()
        if not isinstance(model_admin, ModelAdmin)
    ] == []


@pytest.mark.parametrize(
    ("make", "field", "theirs", "mine", "unrelated"),
    [
        (a_token, "backends", ["acme"], "other", {"name": "renamed"}),
        (lambda: Backend.objects.create(slug="b"), "default_branch", "trunk", "dev", {}),
        (lambda: KnownIssue.objects.create(op="Add", note="a\nb"), "note", "c", "d", {"op": "Sub"}),
        (lambda: Schedule.objects.create(name="n"), "days", [0], [1, 2], {"name": "renamed"}),
        (lambda: Floor.objects.create(domain=onnx(), name="f", ops=["Add"]), "version", 2, 3, {"name": "g"}),
        (lambda: User.objects.create(username="u"), "last_name", "A", "B", {"username": "v"}),
        (lambda: Group.objects.create(name="g"), "name", "h", "i", {}),
    ],
    ids=["token", "backend", "known issue", "schedule", "floor", "user", "group"],
)
def test_a_stale_form_keeps_anothers_edit_until_told_of_it(
    admin_client, make, field, theirs, mine, unrelated
):
    row = make()
    stored = type(row).objects.filter(pk=row.pk)
    save = saver(admin_client, row)
    stored.update(**{field: theirs})
    assert "changed successfully" in save(**unrelated).text
    assert stored.values(field, *unrelated).get() == {field: theirs, **unrelated}
    refused = save(**{field: mine})
    assert ("While you were editing" in refused.text, stored.values(field).get()) == (True, {field: theirs})
    admin_client.post(address(row), shown(refused))
    assert stored.values(field).get()[field] in (mine, [mine])


def test_a_stale_form_gives_back_no_permission(admin_client):
    user = User.objects.create(username="u", is_staff=True)
    user.groups.add(Group.objects.get())
    save = saver(admin_client, user)
    user.groups.clear()
    User.objects.filter(pk=user.pk).update(is_staff=False)
    save(first_name="U")
    user.refresh_from_db()
    assert (user.first_name, user.is_staff, user.groups.count()) == ("U", False, 0)


def test_a_stale_form_does_not_uncurate_a_domain(admin_client):
    domain = Domain.objects.create(name="com.acme")
    save = saver(admin_client, domain)
    Domain.objects.update(curated=True)
    save()
    assert Domain.objects.get(pk=domain.pk).curated


def test_a_copy_replaces_a_newer_declaration_only_once_told_of_it(api, admin_client):
    def save(page):
        seen = page.context["form"]["newest_seen"].value()
        form = {"backend": "acme", "document": json.dumps(declaration("Add")), "newest_seen": seen}
        return admin_client.post("/admin/catalog/storeddeclaration/add/", form)

    page = admin_client.get("/admin/catalog/storeddeclaration/add/")
    api.declare(declaration("Relu"))
    refused = save(page)
    assert ("Save again to replace" in refused.text, StoredDeclaration.objects.count()) == (True, 1)
    assert (save(refused).status_code, StoredDeclaration.objects.count()) == (302, 2)
