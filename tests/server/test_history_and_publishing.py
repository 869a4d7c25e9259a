import csv
import io
from xml.etree import ElementTree

import jsonschema
import pytest

from catalog.models import Run
from tests.support import declaration, report, result


def test_a_cell_and_the_trend_keep_only_changes_whatever_the_order_of_arrival(api, client):
    for day, outcome in ((1, "pass"), (4, "fail"), (2, "pass"), (3, "error")):
        fields = {"day": day, "version": f"2.{day}.0", "revision": f"9f2c1a{day}" + "0" * 33}
        api.upload(report(result("a", outcome), result("b", op="Sub"), **fields))
    page = client.get("/cells/acme/ai.onnx/Add/")
    assert [(change.run.label, change.support) for change in page.context["history"]] == [
        ("2.3.0, revision 9f2c1a3", "broken"),
        ("2.1.0, revision 9f2c1a1", "works"),
    ]
    (line,) = client.get("/history/").context["figure"]["data"]
    assert ([moment[:10] for moment in line["x"]], list(line["y"])) == (
        ["2024-03-01", "2024-03-03", "2024-03-04"],
        [2, 1, 1],
    )


@pytest.mark.parametrize(
    ("first", "second", "flaky"),
    [
        ({"key": "k"}, {"key": "k", "attempt": 2}, ["a"]),
        ({"revision": "r"}, {"revision": "r"}, ["a"]),
        ({"revision": "r"}, {"revision": "s"}, []),
        ({"revision": "r"}, {"revision": "r", "version": "2"}, []),
        ({}, {}, []),
    ],
)
def test_a_case_that_flips_on_one_revision_is_flaky(api, client, first, second, flaky):
    api.upload(report(result("a", "fail"), result("b", "skipped"), day=1, **first))
    api.upload(report(result("a"), result("b"), day=2, **second))
    assert Run.objects.first().flaky == flaky
    assert (">flaky<" in client.get("/cells/acme/ai.onnx/Add/").text) == bool(flaky)


def test_withdrawing_one_of_the_two_runs_clears_the_mark(api):
    first, _ = (api.upload(report(result("a", outcome), revision="r"))["id"] for outcome in ("fail", "pass"))
    api.delete(f"runs/{first}/")
    assert Run.objects.standing().get().flaky == []


def test_uploaded_text_stays_text_in_every_export(api, client):
    names = ["=cmd|' /c'!A1", "a;@b", "<i>&"]
    api.upload(report(*(result(name, op=name) for name in names), domain="com.acme"))
    table = csv.DictReader(io.StringIO(api.get("matrix.csv", domain="com.acme").content.decode("utf-8-sig")))
    assert {row["op"]: row["acme passed"] for row in table} == {
        "'=cmd|' /c'!A1": "1",
        "a;'@b": "1",
        "<i>&": "1",
    }
    assert "| `=cmd\\|' /c'!A1` | ✅ 1/1 |" in api.get("matrix.md", domain="com.acme").text
    badge = ElementTree.fromstring(client.get("/badges/acme.svg", {"op": names[2]}).text)
    assert badge.get("aria-label") == "acme <i>&: works"


def test_an_export_follows_the_filters_and_refuses_a_misspelt_one(api):
    api.upload(report(result("a", dtype="int8"), result("b", "fail", dtype="float32")))
    api.declare(declaration("Add"))
    assert "| Add | ✅ 1/1 | ✅ |" in api.get("matrix.md", dtype="int8", q="add").text
    assert (
        "| Add | 🛑 1/2 | works: int8; broken: float32 |\n"
        in api.get("matrix.md", show="measured", q="add").text
    )
    assert api.get("matrix.md", backend="acne").status_code == 400


def test_a_badge_has_its_numerator_and_denominator(api, client):
    api.upload(report(result("a"), result("b", "fail", "Sub")))
    assert "acme: 1 / 211 ops run, 1 broken, 209 untested" in client.get("/badges/acme.svg").text
    assert "acme int8: untested" in client.get("/badges/acme.svg?dtype=int8").text
    assert client.get("/badges/nobody.svg").status_code == 404


def test_the_served_schema_judges_a_report_as_the_server_does(api):
    schema = api.get("schemas/report/").json()
    jsonschema.validate(report(result("a"), day=1), schema)
    with pytest.raises(jsonschema.ValidationError, match="'ok' is not one of"):
        jsonschema.validate(report(result("a", "ok")), schema)
