import html
import re
import shlex

import pytest
from django.core.management import call_command
from django.urls import reverse

from catalog.models import Backend, Op, OpVersion
from tests.support import report, result

MARKUP = "<img src=x onerror=alert(1)>"


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.mark.parametrize("address", ["/", "/runs/", "/jobs/", "/ops/ai.onnx/Add/"])
def test_an_empty_page_says_how_to_fill_it(db, client, address):
    assert re.search(r"opmatrix (run|up)", words(client.get(address)))


def test_the_op_page_shows_each_type_and_version(api, client):
    api.upload(
        report(result("a", dtype="float32", version=14), result("b", "fail", dtype="int32", version=13))
    )
    page = words(client.get("/ops/ai.onnx/Add/"))
    for row in (
        "float32 ✓ works 1/1",
        "int32 ✕ broken wrong results 0/1",
        "int8 ? untested",
        "14 ✓ ? ?",
        "13 ? ? ? ? ✕",
    ):
        assert row in page
    older = words(client.get("/ops/ai.onnx/Add/", {"opset": 13}))
    assert "float32 ? untested" in older and "int8 ? untested" not in older.replace("uint8", "")


def test_a_refusal_of_the_newest_version_is_not_passed_off_as_the_whole_story(api, client):
    api.upload(report(result("a", "unsupported", version=14, dtype="int8")))
    assert "tried v14 only" in words(client.get("/"))
    assert "Older versions are untested" in words(client.get("/cells/acme/ai.onnx/Add/"))
    assert "v14 only" not in words(client.get("/", {"dtype": "int8"}))  # no older version takes int8


def test_a_refusal_of_the_op_itself_holds_for_every_version(api, client):
    api.upload(report(result("a", "unsupported", version=14, reason="op")))
    assert "v14 only" not in words(client.get("/"))


def test_a_cell_lists_the_cases_that_its_filters_keep(api, client):
    api.upload(
        report(
            result("single", dtype="float32", version=14), result("half", "fail", dtype="float16", version=14)
        )
    )
    link = re.search(r'href="(/cells/acme/ai.onnx/Add/[^"]*)"', client.get("/?dtype=float32&opset=18").text)[
        1
    ]
    page = words(client.get(html.unescape(link)))
    assert "1 of 1 case passes" in page and "single" in page and "half" not in page
    assert "Opmatrix has no command for it" in page


def test_a_command_takes_hostile_names_as_single_words(api, client):
    sent = report(result("x'; rm -rf $HOME", "fail"))
    sent["backend"] |= {"runner": "module:my.backend", "options": {"items": "`id` b"}}
    api.upload(sent)
    command = re.search(r'<pre class="command">(.*?)</pre>', client.get("/cells/acme/ai.onnx/Add/").text)[1]
    arguments = [
        "module:my.backend",
        "--case=x'; rm -rf $HOME",
        "--name=acme",
        "--suite=nightly",
        "--option=items=`id` b",
    ]
    assert shlex.split(html.unescape(command)) == ["opmatrix", "run", *arguments]


@pytest.mark.parametrize("name", [MARKUP, "aten::add.Tensor", "nn/conv 2d?#%", "/edge/"])
def test_uploaded_text_stays_text_and_every_link_leads_somewhere(api, client, name):
    case = result(MARKUP, "error", name, message=MARKUP, dtype=MARKUP, types={MARKUP: MARKUP}, version=1)
    sent = report(case, domain="com.acme", suite=MARKUP, key=MARKUP, revision=MARKUP, version=MARKUP)
    sent["backend"] |= {"device": MARKUP, "options": {MARKUP: MARKUP}, "runner": MARKUP}
    api.upload(sent)
    waiting = ["/?domain=com.acme"]
    seen = {"/"}
    while waiting:
        address = waiting.pop()
        page = client.get(address)
        assert page.status_code == 200, address
        assert "<img src=x" not in page.text, address
        links = set(
            map(html.unescape, re.findall(r'href="(/(?:ops|cells|backends|runs|faults)/[^"]*)"', page.text))
        )
        waiting += links - seen
        seen |= links
    assert reverse("cell", args=["acme", "com.acme", name]) in seen


def test_documentation_loads_nothing_from_elsewhere(db, client):
    OpVersion.objects.filter(op__name="Abs").update(
        documentation=f"**Bold** {MARKUP} ![](http://x.invalid/a.png)"
    )
    page = client.get("/ops/ai.onnx/Abs/").text
    assert "<strong>Bold</strong>" in page
    assert re.findall(r"<img src=\S+", page) == ['<img src="/static/opmatrix/icon.svg"']


def test_search_points_to_other_domains(db, client):
    assert "In other domains: LabelEncoder (ai.onnx.ml)" in words(client.get("/", {"q": "labelenc"}))


@pytest.mark.parametrize(
    "address", ["/ops/ai.onnx/Nope/", "/cells/no/ai.onnx/Add/", "/ops/a/%00/", f"/runs/{10**30}/"]
)
def test_what_does_not_exist_is_a_404(db, client, address):
    assert client.get(address).status_code == 404


def test_the_openapi_document_is_valid_and_describes_the_report(db, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", f"--file={tmp_path / 'schema.yaml'}")
    document = client.get("/api/v1/schema/").json()
    assert document["components"]["schemas"]["Result"]["required"] == ["case", "op", "outcome"]
    assert set(document["paths"]["/api/v1/runs/"]) == {"get", "post"}


def test_every_admin_page_opens(api, admin_client):
    run = api.upload(report(result("a")))["id"]
    job = api.post("jobs/", {"backend": "reference"}).json()["id"]
    op = Op.objects.get(name="Add")
    rows = {
        "op": op.pk,
        "domain": op.domain_id,
        "backend": Backend.objects.first().pk,
        "run": run,
        "job": job,
    }
    for model, key in rows.items():
        assert admin_client.get(f"/admin/catalog/{model}/").status_code == 200
        assert admin_client.get(f"/admin/catalog/{model}/{key}/change/").status_code == 200
        assert admin_client.get(f"/admin/catalog/{model}/{key}/delete/").status_code == 403


def test_the_matrix_follows_the_admins_edits(api, admin_client):
    api.upload(report(result("a", "fail"), day=1, branch="main"))
    trunk = api.upload(report(result("a"), result("f", op="Fused"), day=2, branch="trunk"))["id"]
    admin_client.post(
        f"/admin/catalog/backend/{Backend.objects.get().pk}/change/", {"default_branch": "trunk"}
    )
    assert (api.score(), api.ops()["Fused"]["counted"]) == (("full", 1, 1), False)
    admin_client.post(
        "/admin/catalog/op/", {"action": "adopt", "_selected_action": Op.objects.get(name="Fused").pk}
    )
    assert api.ops()["Fused"]["counted"]
    admin_client.post(
        "/admin/catalog/run/", {"action": "withdraw", "_selected_action": trunk, "confirmed": 1}
    )
    assert api.score() == ("untested", 0, 0)
