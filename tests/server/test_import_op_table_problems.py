"""A few doubtful rows are left out with a warning. With more, a refusal lists all the problems."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runners.common.json_bytes import BadDocument
from tests.server.op_tables import claims, md, read

CLEAR = [f"{op}|yes|" for op in ("Sin", "Cos", "Tan", "Not", "Relu")]
ONE_DOUBT = md("Op|Supported|Types", *CLEAR, "Add|yes|", "Add|WIP|fp16")
MANY_DOUBTS = md("Op|Supported|Opset|Removed", "Add|a &lt; b|new|", "Sin|WIP||", "Cos|WIP||", "Reduce*|yes||")


def test_an_op_with_a_doubtful_row_is_left_out_whole():
    assert claims(ONE_DOUBT) == "Sin yes; Cos yes; Tan yes; Not yes; Relu yes"
    assert read(ONE_DOUBT).warnings == [
        (
            "Left out at line 9: 'WIP' under 'Supported' could mean either. Write yes, no or partial, "
            "or explain it above the table, as in `WIP: not supported`."
        ),
        "Left out, since another of their rows is in doubt: Add.",
    ]


def test_nothing_is_left_out_of_a_complete_table():
    with pytest.raises(BadDocument, match=r"line 9: 'WIP'.*\n.*its op would be denied"):
        read(ONE_DOUBT, complete=True)


def test_a_refusal_lists_every_problem_once(api):
    answer = api.send("auto", MANY_DOUBTS, 400)
    lines = answer["detail"].splitlines()
    assert [line.partition(":")[0] for line in lines] == [f"line {n}" for n in (1, 3, 3, 4, 6)] + ["backend"]
    assert (answer["field"], lines[3].endswith("The same on line(s) 5.")) == ("line 1", True)


def test_a_very_long_list_is_cut():
    with pytest.raises(BadDocument) as refusal:
        read(md("Op|Supported", *(f"Add|maybe {number}" for number in range(100))))
    assert str(refusal.value).splitlines()[30:] == ["And 70 more problems."]


def test_the_upload_page_gives_each_problem_and_warning_a_line(admin_client):
    def preview(text):
        file = SimpleUploadedFile("ops.md", text.encode())
        return admin_client.post("/upload/", {"file": file, "backend": "acme"}).text

    assert "<br>line 3: &#x27;a &lt; b&#x27; under" in preview(MANY_DOUBTS)
    assert '<p class="notice">Left out at line 9' in preview(ONE_DOUBT)


@pytest.mark.parametrize(
    ("text", "advice", "options", "expected"),
    [
        (md("Op|Acme|Notes", "Add|no|"), "name it in the parameter column", {"column": "Acme"}, "Add no"),
        (md("Node|520|720", "Add|Y|N"), "parameter column: '520', '720'", {"column": "720"}, "Add no"),
        (
            f"## Small\n{md('Op|Supported', 'Add|no')}## Large\n{md('Op|Supported', 'Add|yes')}",
            "name its heading in the parameter column",
            {"column": "large"},
            "Add yes",
        ),
        (
            md("Op|Supported", "Foo|yes", "Bar|yes", "Baz/Qux|no"),
            "set the parameter domain",
            {"domain": "com.acme"},
            "Foo yes; Bar yes; Baz no; Qux no",
        ),
    ],
)
def test_the_advice_in_a_refusal_leads_to_an_import(text, advice, options, expected):
    with pytest.raises(BadDocument, match=advice):
        read(text, backend="ours")
    assert claims(text, "ours", backend="ours", **options) == expected
