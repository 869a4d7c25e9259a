"""A known issue excuses what was meant, once, and says what it is still needed for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.models import KnownIssue
from catalog.queries.case_index import CaseIndex, CasePlace
from tests.support import report, result

ANY = dict.fromkeys(("backend", "domain", "op", "case"), "*")
ADMIN_ADD = "/admin/catalog/knownissue/add/"
NAMES = ("test[3x3-*]", "test[3x3-f16]")


def pull_request(api, *results, **fields):
    return api.upload(report(*results, **{"day": 10, "branch": "fix", "base_branch": "main", **fields}))["id"]


def blocking(api, run):
    return [line["case"] for line in api.get(f"runs/{run}/diff/").json()["regressions"] if line["blocks"]]


@pytest.mark.parametrize("scope", [ANY, ANY | {"case": "**"}, ANY | {"domain": "ai.onnx"}])
def test_no_way_in_takes_an_issue_that_excuses_everything_for_ever(api, admin_client, scope):
    body = scope | {"note": "Flaky host"}
    for address in (ADMIN_ADD, "/known-issues/add/"):
        assert "excuse every failure for ever" in admin_client.post(address, body).text
    assert api.post("known-issues/", body).json()["field"] == "case"
    assert not KnownIssue.objects.exists()
    narrow = api.post("known-issues/", {"op": "Add"}).json()
    assert api.client.patch(f"/api/v1/known-issues/{narrow['id']}/", '{"op": "*"}').status_code == 400


def test_an_issue_for_everything_needs_an_end_and_is_marked(api, client):
    assert api.post("known-issues/", ANY | {"expires": "2999-01-01"}).status_code == 201
    assert "excuses every failure" in client.get("/known-issues/").text


@pytest.mark.parametrize(
    ("fields", "still_blocking"),
    [({}, [NAMES[1]]), ({"offered": NAMES[0]}, [NAMES[1]]), ({"offered": "*"}, [])],
)
def test_a_star_is_a_wildcard_only_where_the_user_typed_it(api, admin_client, fields, still_blocking):
    api.upload(report(*map(result, NAMES), day=1))
    run = pull_request(api, *(result(name, "fail") for name in NAMES))
    admin_client.post("/known-issues/add/", ANY | {"backend": "acme", "op": "Add", "case": NAMES[0]} | fields)
    assert blocking(api, run) == still_blocking


def test_a_cells_form_says_which_case_it_offered(api, admin_client):
    api.upload(report(result(NAMES[0], "fail")))
    assert f'name="offered" value="{NAMES[0]}"' in admin_client.get("/cells/acme/ai.onnx/Add/").text


def test_marking_twice_makes_one_issue_and_loses_no_note(api, admin_client):
    form = ANY | {"backend": "acme", "op": "Add"}
    for details in (
        {},
        {"note": "Driver"},
        {"note": "Driver"},
        {"note": "Reported", "link": "https://a.invalid"},
    ):
        admin_client.post("/known-issues/add/", form | details)
    assert "names the same cases already" in admin_client.post(ADMIN_ADD, form).text
    assert list(KnownIssue.objects.values_list("note", "link")) == [("Driver\nReported", "https://a.invalid")]
    KnownIssue.objects.update(expires="2024-01-01")
    admin_client.post("/known-issues/add/", form)
    assert KnownIssue.objects.in_force().count() == 1


def test_marking_a_fault_twice_makes_one_issue(api, admin_client):
    api.upload(report(result("a", "fail")))
    (fault,) = api.get("faults/", backend="acme").json()
    for _ in range(2):
        admin_client.post(f"/faults/acme/{fault['id']}/known/")
    assert KnownIssue.objects.count() == 1


def test_the_route_answers_a_repeat_with_the_same_issue(api):
    first, again, other = (
        api.post("known-issues/", {"op": "Add", "note": note}).json()["id"] for note in ("a", "a", "b")
    )
    assert first == again != other


@pytest.mark.parametrize("broken", [[result("a", "fail")], [result("a", "skipped")], []])
def test_an_issue_that_keeps_a_pull_request_green_is_still_needed(api, client, broken):
    api.upload(report(result("a"), result("b"), day=1))
    run = pull_request(api, *broken, result("b"))
    api.post("known-issues/", {"case": "a"})
    page = client.get("/known-issues/").text
    assert (f"Run {run} of fix" in page, "no longer matches" in page) == (True, False)
    pull_request(api, result("a"), result("b"), day=11)
    assert "no longer matches" in client.get("/known-issues/").text


@pytest.mark.parametrize("keys", [("one", "two"), (None, None)])
def test_pull_requests_that_name_no_branch_are_not_taken_for_one(api, keys):
    api.upload(report(result("a"), day=1))
    broken, _ = (
        api.upload(report(result("a", outcome), day=2, base_branch="main", key=key))["id"]
        for outcome, key in zip(("fail", "pass"), keys, strict=True)
    )
    assert api.post("known-issues/", {"case": "a"}).json()["excused_runs"] == [broken]


def test_runs_without_a_branch_do_not_crowd_out_a_pull_request(api, monkeypatch):
    monkeypatch.setattr("catalog.queries.known_issues.MOST_RUNS", 2)
    api.upload(report(result("a"), day=1))
    broken = pull_request(api, result("a", "fail"))
    for key in ("one", "two"):
        pull_request(api, result("a"), branch="", key=key)
    assert api.post("known-issues/", {"case": "a"}).json()["excused_runs"] == [broken]


names = st.text("ab*", min_size=1, max_size=3)
places = st.builds(CasePlace, names, names, names, names | st.just(""), names)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(places, max_size=20, unique=True), names, names, names, st.booleans(), st.integers(0, 2))
def test_the_index_finds_what_trying_every_case_would(cases, backend, op, case, literal, exact):
    exact_cases = [[place.suite, place.op, place.case] for place in cases[:exact]]
    issue = KnownIssue(backend=backend, op=op, case=case, literal=literal, exact_cases=exact_cases)
    expected = sorted(place for place in cases if issue.covers(*place))
    assert sorted(CaseIndex(cases).covered_by(issue)) == expected


def test_an_issue_may_cover_a_domain_of_ones_own(api, client):
    assert api.post("known-issues/", ANY | {"domain": "com.acme"}).status_code == 201
    assert "excuses every failure" not in client.get("/known-issues/").text


def test_marking_again_with_a_past_day_does_not_end_the_issue(admin_client):
    for expires in ("", "2020-01-01"):
        admin_client.post("/known-issues/add/", ANY | {"op": "Add", "expires": expires})
    assert KnownIssue.objects.get().expires is None
