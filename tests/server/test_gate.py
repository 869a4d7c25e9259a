"""Comparisons, the gate and known issues."""

import pytest

from catalog.models import KnownIssue
from tests.support import report, result

BASE = [result("a"), result("b", op="Sub"), result("c", "fail", "Mul")]


def pull_request(api, *results, **fields):
    return api.upload(report(*results, **{"day": 10, "branch": "fix", "base_branch": "main", **fields}))["id"]


def diff(api, run, **query):
    found = api.get(f"runs/{run}/diff/", **query).json()
    kinds = ("regressions", "fixes", "added", "missing", "slower", "faster")
    return found["gate"], {kind: [change["case"] for change in found[kind]] for kind in kinds if found[kind]}


@pytest.mark.parametrize(
    ("results", "fields", "gate", "differences"),
    [
        (BASE, {}, "pass", {}),
        ([result("a", "unsupported"), *BASE[1:]], {}, "fail", {"regressions": ["a"]}),
        ([result("a", "skipped"), *BASE[1:]], {}, "fail", {"regressions": ["a"]}),
        (BASE[1:], {}, "fail", {"missing": ["a"]}),
        (BASE[:2], {}, "pass", {"missing": ["c"]}),
        (BASE[1:], {"partial": True}, "pass", {}),
        (
            [*BASE[:2], result("c", op="Mul"), result("d", "crash")],
            {},
            "pass",
            {"fixes": ["c"], "added": ["d"]},
        ),
        ([result("a", "fail")], {"key": "k", "shards": 2}, "incomplete", {"regressions": ["a"]}),
        (BASE, {"base_branch": "release"}, "pass", {}),
        (BASE, {"suite": "new"}, "no-baseline", {"added": ["a", "b", "c"]}),
        ([result("d")], {"partial": True}, "no-baseline", {"added": ["d"]}),
    ],
)
def test_the_gate_fails_only_on_a_lost_pass(api, results, fields, gate, differences):
    api.upload(report(*BASE, day=1, branch="main"))
    assert diff(api, pull_request(api, *results, **fields)) == (gate, differences)


def test_the_base_is_the_branchs_state_before_the_run(api):
    first = api.upload(report(*BASE, day=1))["id"]
    api.upload(report(result("b", "fail", "Sub"), day=2, partial=True))
    api.upload(report(result("a", "fail"), day=3, key="k", shards=2))
    api.upload(report(result("a", "fail"), day=20))
    run = pull_request(api, result("a", "fail"), result("b", "fail", "Sub"), BASE[2])
    assert diff(api, run) == ("fail", {"regressions": ["a"]})
    assert diff(api, run, base=first) == ("fail", {"regressions": ["a", "b"]})
    assert api.get(f"runs/{run}/diff/", base=999).json()["field"] == "base"


def test_two_backends_are_compared_in_the_suites_they_share(api, client):
    api.upload(report(*BASE))
    api.upload(report(result("only here"), suite="other"))
    api.upload(report(result("a", "fail", message="<b>"), *BASE[1:], slug="next"))
    found = api.get("compare/", base="acme", head="next").json()
    assert ([change["case"] for change in found["regressions"]], found["missing"]) == (["a"], [])
    assert "&lt;b&gt;" in client.get("/compare/?base=acme&head=next").text


def test_a_key_waits_for_its_shards_and_backends(api):
    for slug in ("acme", "other"):
        api.upload(report(*BASE, slug=slug, day=1, key="before"))

    def gate(**query):
        found = api.get("gate/", key="k", **query).json()
        return found["gate"], found["awaited"]

    assert gate() == ("incomplete", [])
    pull_request(api, *BASE[:2], key="k", shards=2)
    assert "shard 2 of 2 has not come" in api.get("gate/", key="k").json()["markdown"]
    pull_request(api, BASE[2], key="k", shards=2, shard=2)
    assert (gate(), gate(backend="other")) == (("pass", ["nightly on other"]), ("incomplete", ["other"]))


def test_uploaded_text_stays_text_in_the_summary(api):
    name = "a|b `c` [d](http://e) @f"
    api.upload(report(result(name, op="<img>"), day=1))
    run = pull_request(api, result(name, "fail", "<img>", message="one\n\n# two"))
    summary = api.get("gate/", run=run).json()["markdown"]
    assert "| acme | `<img>` | `` a\\|b `c` [d](http://e) @f `` | fail | `one # two` |" in summary


def test_a_known_issue_excuses_until_it_expires_and_stays_visible(api):
    api.upload(report(result("test[f16]"), result("testf"), day=1))
    run = pull_request(api, result("test[f16]", "fail"), result("testf", "fail"))
    issue = api.post(
        "known-issues/", {"op": "Add", "case": "test[f16]*", "link": "https://bugs.invalid/1"}
    ).json()
    lines = api.get(f"runs/{run}/diff/").json()["regressions"]
    assert [(line["known_issue"], line["blocks"]) for line in lines] == [(issue["id"], False), (None, True)]
    route = f"/api/v1/known-issues/{issue['id']}/"
    api.client.patch(route, '{"case": "test*"}')
    assert diff(api, run)[0] == "pass"
    api.client.patch(route, '{"expires": "2024-01-01"}')
    assert diff(api, run)[0] == "fail"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "case"),
        ({"cases": "a", "op": "Add"}, "cases"),
        ({"op": "Add", "link": "javascript:alert(1)"}, "link"),
    ],
)
def test_a_bad_known_issue_is_refused(api, body, field):
    assert (api.post("known-issues/", body).json()["field"], KnownIssue.objects.exists()) == (field, False)


def test_one_click_makes_an_issue_that_says_when_it_is_no_longer_needed(api, admin_client):
    api.upload(report(*BASE, day=1))
    assert 'name="case" value="c"' in admin_client.get("/cells/acme/ai.onnx/Mul/").text
    form = {"backend": "acme", "domain": "ai.onnx", "op": "Mul", "case": "c"}
    assert "Matches 1 failing case" in admin_client.post("/known-issues/add/", form, follow=True).text
    assert api.score("Mul")[0] == "failing" and "known issue" in admin_client.get("/?q=Mul").text
    api.upload(report(result("c", op="Mul"), day=2))
    assert "no longer matches a failure" in admin_client.get("/known-issues/").text


def test_the_summary_counts_cases_that_fail_on_both_sides(api):
    api.upload(report(*BASE, day=1))
    summary = api.get("gate/", run=pull_request(api, *BASE)).json()["markdown"]
    assert summary.endswith("| 0 | 0 | 0 | 0 | 1 |\n")


def test_a_module_that_skips_itself_may_be_in_every_shard_and_a_pass_may_not(api):
    def send(key, outcome, shard, status):
        api.upload(report(result("module", outcome), key=key, shard=shard, shards=2), status)

    for outcome, second in (("skipped", 201), ("pass", 400)):
        send(outcome, outcome, 1, 201)
        send(outcome, outcome, 2, second)
