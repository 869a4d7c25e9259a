"""Shards, attempts, repeats, partial runs, branches, late arrivals and withdrawal."""

import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog.models import CaseResult, Op, OutcomeChange, Run, Tally
from tests.server.api import derived_tables
from tests.support import report, result


def test_a_run_counts_once_all_its_shards_are_in(api):
    api.upload(report(result("old", "fail"), day=1))
    first = api.upload(report(result("b"), day=2, key="k", shard=2, shards=2))
    assert "1 of 2 shards" in first["warnings"][0]
    assert api.score() == ("failing", 0, 1)
    second = api.upload(report(result("a", op="Fused"), day=2, key="k", shard=1, shards=2, domain="com.acme"))
    assert (second["id"], second["counts"]) == (first["id"], {"pass": 2})
    assert api.score() == ("full", 1, 1)
    merged = api.get(f"runs/{first['id']}/report/").json()
    assert (merged["shards"], merged["domain"]) == (1, "com.acme")
    assert merged["results"] == [result("a", op="Fused"), result("b", domain="ai.onnx")]


def test_a_case_in_two_shards_is_refused(api):
    api.upload(report(result("a", "fail"), key="k", shard=1, shards=2))
    refusal = api.upload(report(result("b"), result("a"), key="k", shard=2, shards=2), 400)
    assert refusal["detail"] == "results[1].case: 'a' is named twice; shard 1 has it too."
    assert Run.objects.get().uploads.count() == 1


@pytest.mark.parametrize("other", [{"shards": 3}, {"branch": "fix"}, {"revision": "b"}, {"partial": True}])
def test_shards_that_disagree_about_their_run_conflict(api, other):
    api.upload(report(result("a"), key="k", shard=1, shards=2))
    assert api.upload({**report(result("b"), key="k", shard=2, shards=2), **other}, 409)["field"] in other


def test_a_repeat_changes_nothing_and_other_content_conflicts(api):
    sent = report(result("a"), key="k")
    assert api.upload(sent)["id"] == api.upload(dict(reversed(sent.items())), 200)["id"]
    assert api.upload(report(result("a", "fail"), key="k"), 409)["field"] == "attempt"
    assert (api.score(), Run.objects.count()) == (("full", 1, 1), 1)


def test_without_a_key_only_a_dated_report_is_a_repeat(api):
    api.upload(report(result("a"), day=1))
    api.upload(report(result("a"), day=1), 200)
    for outcome in ("pass", "fail", "pass"):
        api.upload(report(result("a", outcome)))
    assert (api.score(), Run.objects.count()) == (("full", 1, 1), 4)


def test_the_highest_attempt_stands_whenever_it_arrives(api):
    api.upload(report(result("a", "crash"), result("b"), key="k"))
    api.upload(report(result("a"), key="k", attempt=3))
    late = api.upload(report(result("a", "fail"), key="k", attempt=2), 200)
    assert "attempt 3" in late["warnings"][0]
    assert api.score() == ("full", 1, 1)
    assert not OutcomeChange.objects.exists()


def test_retrying_an_old_pipeline_does_not_make_it_the_newest(api):
    api.upload(report(result("a", "crash"), day=1, key="old"))
    api.upload(report(result("a"), day=2, key="new"))
    api.upload(report(result("a", "fail"), day=3, key="old", attempt=2))
    assert api.score() == ("full", 1, 1)


def test_a_partial_run_updates_its_cases_until_a_complete_one_replaces_all(api):
    api.upload(report(result("a", "fail"), result("b"), result("s", op="Sub"), day=1, version="1.0"))
    api.upload(report(result("a"), day=2, partial=True, version="1.1"))
    assert api.score() == ("full", 2, 2)
    assert api.cell("Sub")["older_evidence"] == ["1.0"]
    api.upload(report(result("b", "unsupported"), day=3, version="1.1"))
    assert (api.score(), api.score("Sub")) == (("none", 0, 1), ("untested", 0, 0))
    assert api.cell()["older_evidence"] == []


def test_a_late_arrival_enters_the_history_and_not_the_matrix(api):
    api.upload(report(result("a"), day=1, key="first"))
    api.upload(report(result("a"), day=3, key="third", version="3"))
    api.upload(report(result("a", "fail"), day=2, key="second", version="2"))
    assert (api.score(), api.matrix()["backends"][0]["version"]) == (("full", 1, 1), "3")
    changes = OutcomeChange.objects.values_list("run__key", "before", "after")
    assert set(changes) == {("second", "pass", "fail"), ("third", "fail", "pass")}


def test_another_branch_changes_neither_the_matrix_nor_the_catalog(api):
    api.upload(report(result("a"), day=1, branch="master", version="1"))
    before = api.matrix()
    receipt = api.upload(report(result("a", "fail"), result("n", op="New"), day=2, branch="fix", version="2"))
    api.upload(report(result("a"), slug="newcomer", branch="fix"))
    assert api.matrix() == before
    assert not Op.objects.filter(name="New").exists()
    assert "not added" in receipt["warnings"][0]
    assert api.get(f"runs/{receipt['id']}/").json()["counts"] == {"pass": 1, "fail": 1}


def test_withdrawal_returns_the_matrix_to_what_it_would_have_been(api):
    empty = api.matrix()
    good = api.upload(report(result("a"), day=1, version="1"))["id"]
    before = api.matrix()
    sent = report(result("a", "fail"), result("t", op="Typo", domain="ai.onxx"), day=2, version="2", key="k")
    bad = api.upload(sent)["id"]
    assert [api.delete(f"runs/{bad}/").status_code for _ in range(2)] == [204, 204]
    assert api.matrix() == before
    assert [run["id"] for run in api.get("runs/").json()["results"]] == [good]
    assert api.get(f"runs/{bad}/report/").json() == sent
    api.delete(f"runs/{good}/")
    assert api.matrix() == empty
    assert api.upload(sent)["id"] != bad


def test_a_quiet_night_rewrites_only_what_changed(api):
    steady = [result(f"case {number}", op="Sub", dtype="float32") for number in range(50)]
    api.upload(report(*steady, result("a"), day=1, version="1"))
    before = {model: set(model.objects.values_list("pk", flat=True)) for model in (CaseResult, Tally)}
    api.upload(report(*steady, result("a", "fail"), day=2, version="2"))
    for model, keys in before.items():
        assert [row.outcome for row in model.objects.exclude(pk__in=keys)] == ["fail"]
        assert model.objects.count() == len(keys)
    assert OutcomeChange.objects.count() == 1


@st.composite
def histories(draw):
    """Runs on different days, each as its reports and whether it is withdrawn in the end."""
    runs = []
    for day in range(1, draw(st.integers(2, 5)) + 1):
        shards = draw(st.integers(1, 2))
        heading = {
            "partial": draw(st.booleans()),
            "branch": draw(st.sampled_from([None, "main", "main", "fix"])),
            "key": f"day {day}",
            "day": day,
            "shards": shards,
        }
        outcomes = st.dictionaries(
            st.sampled_from(["Add", "Odd"]), st.sampled_from(["pass", "fail"]), min_size=1
        )
        reports = [
            report(
                *(result(f"{op} {shard}", outcome, op) for op, outcome in draw(outcomes).items()),
                shard=shard,
                attempt=attempt,
                **heading,
            )
            for shard in range(1, draw(st.sampled_from([shards, shards, 1])) + 1)
            for attempt in range(1, draw(st.integers(1, 2)) + 1)
        ]
        runs.append((reports, draw(st.sampled_from([False, False, True]))))
    return runs


def expected_outcomes(runs):
    state = {}
    for reports in runs:
        highest = {sent["shard"]: sent for sent in reports}
        heading = reports[0]
        if heading["branch"] != "fix" and len(highest) == heading["shards"]:
            outcomes = {
                case["case"]: case["outcome"] for shard in highest.values() for case in shard["results"]
            }
            state = state | outcomes if heading["partial"] else outcomes
    return state


@pytest.mark.thorough
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(histories(), st.data())
def test_neither_order_nor_withdrawn_runs_nor_a_rebuild_make_a_difference(api, history, data):
    standing = [reports for reports, withdrawn in history if not withdrawn]
    with transaction.atomic():
        for reports in standing:
            for sent in reports:
                api.upload(sent)
        in_order = derived_tables()
        assert dict(CaseResult.objects.values_list("case", "outcome")) == expected_outcomes(standing)
        transaction.set_rollback(True)
    with transaction.atomic():
        shuffled = data.draw(st.permutations([sent for reports, _ in history for sent in reports]))
        ids = {sent["key"]: api.post("runs/", sent).json()["id"] for sent in shuffled}
        for reports, withdrawn in history:
            if withdrawn:
                api.delete(f"runs/{ids[reports[0]['key']]}/")
        assert derived_tables() == in_order
        call_command("rebuild")
        assert derived_tables() == in_order
        transaction.set_rollback(True)
