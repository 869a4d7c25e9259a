"""Faults through the API and the pages, and what a gate says of them."""

import gzip
import html
import json
import re

import pytest
from django.contrib.auth.models import User
from markdown_it import MarkdownIt

from catalog.models import KnownIssue
from tests.support import declaration, opmatrix, report, result, sample

TYPES = ("float32", "float16", "int32")
WRONG = "Output 0 at [1]: expected 1.5, got 2.5 (1 of 8 elements differ)"


def pools(failing=(), **fields):
    """`failing` are the types in which MaxPool is wrong under ceil_mode."""
    plain = [result(f"pool_{dtype}", op="MaxPool", dtype=dtype) for dtype in TYPES]
    ceiling = [
        result(f"pool_{dtype}_up", "fail" if dtype in failing else "pass", "MaxPool", dtype=dtype)
        | {"features": ["ceil_mode"], "message": WRONG if dtype in failing else ""}
        for dtype in TYPES
    ]
    sent = report(*plain, *ceiling, result("add"), **fields)
    sent["backend"]["runner"] = "module:acme"
    return sent


def faults(api, **filters):
    answer = api.get("faults/", **filters)
    assert answer.status_code == 200, answer.content
    return answer.json()


def address(fault):
    return f"/faults/{fault['backend']}/{fault['id']}/"


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page.text)).split())


@pytest.mark.thorough
@pytest.mark.one_database_is_enough
def test_openvinos_sweep_is_a_short_list_and_the_command_agrees(api):
    path = sample("reports/openvino-cpu-sweep.json.gz")
    api.upload(gzip.decompress(path.read_bytes()))
    found = faults(api)
    assert len(found) <= 60 and sum(fault["cases"] for fault in found) == 1962
    assert [fault["title"].split(" in ")[0] for fault in found[:3]] == [
        "float64 is narrowed to float32",
        "int64 is narrowed to int32",
        "uint64 is narrowed to int32",
    ]
    alone = {fault["ops"][0]: (fault["title"], fault["cases"]) for fault in found if len(fault["ops"]) == 1}
    expected = {
        "Scan": ("delay", 114),
        "QuantizeLinear": ("ties", 20),
        "RandomNormal": ("mean", 13),
        "LpPool": ("ceil_mode", 7),
        "SpaceToDepth": ("crd", 13),
    }
    for op, (word, cases) in expected.items():
        assert (word in alone[op][0], alone[op][1]) == (True, cases), alone[op]
    assert json.loads(opmatrix("faults", path, "--json").stdout) == found
    assert json.loads(opmatrix("faults", path, "--json", "--refusals").stdout) == faults(api, refusals=1)


def test_the_route_lists_and_filters_whole_faults(api):
    lowered = result("low", "fail", lowered=True)
    errors = [result(op, "error", op, message=f"{op} lost buffer {len(op)}") for op in ("Abs", "Relu")]
    api.upload(pools(TYPES))
    api.upload(report(*errors, lowered, result("no", "unsupported", "Det"), slug="other"))
    first, second = faults(api)
    assert first | {"id": ""} == {
        "id": "",
        "backend": "acme",
        "kind": "wrong",
        "ops": ["MaxPool"],
        "dtypes": list(TYPES),
        "cases": 3,
        "title": "MaxPool gives wrong results with ceil_mode set, in the “up” cases",
        "example": {"suite": "nightly", "case": "pool_float32_up"},
    }
    assert faults(api, op="relu") == faults(api, backend="other") == [second] and second["cases"] == 2
    assert faults(api, domain="ai.onnx.ml") == []
    assert [fault["ops"] for fault in faults(api, refusals=1)] == [["Det"]]
    for mistake in ({"backend": "acne"}, {"domain": "onxx"}, {"refusals": "perhaps"}):
        assert api.get("faults/", **mistake).status_code == 400


def test_an_imported_junit_file_has_faults(api):
    def test(op, dtype):
        failures = {"f16": f"AssertionError: max diff {len(op)}", "i8": f"RuntimeError: no buffer for {op}_7"}
        failure = f'<failure message="{failures[dtype]}"/>' if dtype in failures else ""
        return f'<testcase name="test_{op}_{dtype}">{failure}</testcase>'

    tests = "".join(test(op, dtype) for op in ("add", "mul", "abs", "relu") for dtype in ("f32", "f16", "i8"))
    api.send("junit", f"<testsuite>{tests}</testsuite>", backend="npu", pattern="test_{op}_{dtype}")
    assert sorted(fault["title"] for fault in faults(api)) == [
        "4 ops give wrong results in float16",
        "4 ops raise an error in int8: no buffer for …",
    ]


def test_a_faults_page_tells_its_story(api, client):
    for day, failing in ((1, ()), (2, ()), (3, TYPES), (4, TYPES)):
        api.upload(pools(failing, day=day, version=f"1.{day}"))
    api.upload(pools(TYPES[:2], slug="twin", version="7"))
    (fault,) = faults(api, backend="acme")
    page = client.get(address(fault))
    for part in ("Failing since 1.3. It passed in 1.2.", "twin: 2 fail in the same way. 1 passes."):
        assert part in words(page)
    assert "The nearest passing case ✓ pass pool_float32 " in words(page)
    bug = html.unescape(re.search(r'<pre class="command document">(.*?)</pre>', page.text, re.DOTALL)[1])
    for part in ("Expected: `1.5`", "Actual: `2.5`", "acme `1.4`", "run module:acme --case=pool_float32_up"):
        assert part in bug
    assert "since 7, when it was first tried" in words(client.get(address(faults(api, backend="twin")[0])))
    for linking in ("/faults/", "/backends/acme/", "/cells/acme/ai.onnx/MaxPool/", "/backends/acme/support/"):
        assert address(fault) in client.get(linking).text
    api.upload(pools(day=5))
    assert client.get(address(fault)).status_code == 404


def test_a_case_that_a_suite_gained_has_not_failed_since_its_first_run(api, client):
    api.upload(report(result("add"), day=1, version="1"))
    for day in (2, 3):
        api.upload(pools(TYPES, day=day, version=str(day)))
    assert "Failing since 2, when it was first tried" in words(client.get(address(faults(api)[0])))


def test_a_fault_has_not_failed_since_its_cases_failed_in_another_way(api, client):
    endings = [("unsupported", ""), ("error", "bad stride"), ("error", "no memory"), ("error", "no memory")]
    expected = [None, "2. It was refused in 1.", *["3. It failed in another way in 2."] * 2]
    for day, ((outcome, message), since) in enumerate(zip(endings, expected, strict=True), 1):
        api.upload(report(result("t", outcome, message=message), day=day, version=str(day)))
        assert since is None or f"Failing since {since}" in words(client.get(address(faults(api)[0])))


def test_marking_a_fault_excuses_exactly_the_cases_that_it_holds(api, client):
    client.force_login(User.objects.create_superuser("root"))
    api.upload(pools(day=1, branch="release"))
    api.upload(pools(day=1, branch="release", suite="other"))
    api.upload(pools(TYPES[:1], day=2))
    (fault,) = faults(api)
    seen = re.search(r'name="digest" value="(\w+)"', client.get(address(fault)).text)[1]
    api.upload(pools(TYPES[:2], day=3))
    stale = client.post(f"{address(fault)}known/", {"digest": seen}, follow=True)
    assert "Nothing was marked" in stale.text and not KnownIssue.objects.exists()
    seen = re.search(r'name="digest" value="(\w+)"', stale.text)[1]
    assert "Known issue" in client.post(f"{address(fault)}known/", {"digest": seen}, follow=True).text

    def blocking(**fields):
        run = api.upload(pools(TYPES, day=4, branch="fix", base_branch="release", **fields))["id"]
        return [line["case"] for line in api.get(f"runs/{run}/diff/").json()["regressions"] if line["blocks"]]

    (stored,) = api.get("known-issues/").json()["results"]
    assert api.post("known-issues/", stored).status_code == 201  # a copy is as narrow
    assert blocking() == ["pool_int32_up"]
    assert len(blocking(suite="other")) == 3
    assert "Known issue" not in client.get("/cells/acme/ai.onnx/Add/").text
    assert "Matches 2 failing cases" in client.get("/known-issues/").text


def test_a_gate_and_a_comparison_list_faults_before_cases(api, client):
    api.upload(pools(TYPES, day=1))
    change = pools(day=2, branch="fix", key="k")
    change["results"][-1] |= {"outcome": "error", "message": "lost a buffer"}
    run = api.upload(change)["id"]
    diff = api.get(f"runs/{run}/diff/").json()
    assert [[fault["ops"] for fault in diff[f"{kind}_faults"]] for kind in ("new", "larger", "fixed")] == [
        [["Add"]],
        [],
        [["MaxPool"]],
    ]
    summary = api.get("gate/", key="k").json()["markdown"]
    assert summary.index("| New |") < summary.index("| Fixed |") < summary.index("Lost in")
    page = client.get("/compare/", {"head": run}).text
    assert page.index("Add raises an error") < page.index('id="differences"')
    assert re.search(r"now passing</td>.*?<code>(.*?)</code>", page, re.DOTALL)[1] == "pool_float32_up"


def test_a_bug_report_keeps_uploaded_text_as_text(api, client):
    hostile = "<img src=x> @team [a](http://x.invalid) ```\n# *b*"
    api.upload(
        report(result(hostile[:20], "error", "<b>", message=hostile), domain="com.acme", version="@me")
    )
    page = client.get(address(faults(api)[0])).text
    bug = html.unescape(re.search(r'<pre class="command document">(.*?)</pre>', page, re.DOTALL)[1])
    outside_code = re.sub(r"<code.*?</code>", "", MarkdownIt().render(bug), flags=re.DOTALL)
    assert set(re.findall(r"<(\w+)", outside_code)) == {"h1", "h2", "p", "ul", "li", "pre"}
    assert "@" not in outside_code and "http" not in outside_code


def test_the_findings_of_one_op_are_one_row(api, client):
    api.declare(declaration("Abs", complete=True))
    api.upload(
        report(*(result(f"{op}{dtype}", op=op, dtype=dtype) for op in ("Add", "Mul") for dtype in TYPES))
    )
    assert len(api.findings(kind="undeclared")) == 6
    page = client.get("/findings/?kind=undeclared")
    assert page.text.count('class="mark finding"') == 2
    assert words(page).count("2 more alike. In all: f32 f16 i32") == 2
