"""The suites that a gate waits for when it is asked for a backend."""

import pytest

from runners.documents import lone_upload_key
from tests.support import report, result

PASSING = [result("a"), result("b", op="Sub")]
OLD, NEW = "1" * 40, "2" * 40


def lone_upload(api, suite, day, **fields):
    fields = {"key": lone_upload_key(), "branch": "main", **fields}
    api.upload(report(*PASSING, suite=suite, day=day, **fields))


def pipeline(api, key, suites, day, branch="main", revision=None, **fields):
    base_branch = "" if branch == "main" else "main"
    for suite in suites:
        where = {"branch": branch, "base_branch": base_branch, "revision": revision}
        api.upload(report(*PASSING, suite=suite, key=key, day=day, **where))
    answer = api.get("gate/", key=key, **{"backend": "acme", **fields}).json()
    return answer["gate"], answer["awaited"], answer["markdown"]


def test_a_backend_that_was_asked_for_must_send_its_usual_suites(api):
    pipeline(api, "1", ["unit", "gpu"], 1)
    for key in ("2", "3"):  # building it again does not teach the gate to do without
        verdict, awaited, summary = pipeline(api, key, ["unit"], 2, "fix")
        assert (verdict, awaited) == ("incomplete", ["gpu on acme"])
        assert "Nothing came from gpu on acme" in summary
    assert pipeline(api, "3", ["gpu"], 2, "fix")[:2] == ("pass", [])
    assert pipeline(api, "4", ["unit"], 3)[0] == "incomplete"


def test_pull_requests_go_without_a_suite_only_once_three_others_have(api):
    pipeline(api, "1", ["unit", "gpu"], 1)
    for branch in ("one", "two", "three"):
        assert pipeline(api, branch, ["unit"], 2, branch)[0] == "incomplete"
    assert pipeline(api, "one", [], 2, suite="unit")[:2] == ("pass", [])
    verdict, awaited, summary = pipeline(api, "3", ["unit"], 3, "other")
    assert (verdict, awaited, "though the base has it: gpu on acme" in summary) == ("pass", [], True)
    assert summary.startswith("## ⚠️")
    assert pipeline(api, "3", [], 3, suite="unit")[2].startswith("## ✅")
    assert pipeline(api, "3", [], 3, backend=[], suite=["unit", "gpu"])[:2] == ("incomplete", ["gpu"])


def test_a_suite_of_another_workflow_does_not_take_the_tick_away(api):
    pipeline(api, "1", ["gpu"], 1)
    pipeline(api, "2", ["unit"], 1)
    summary = pipeline(api, "3", ["unit"], 2, "fix")[2]
    assert (summary.startswith("## ✅"), "though the base has it: gpu" in summary) == (True, True)


def test_rebuilds_of_a_broken_pull_request_do_not_outvote_the_others(api):
    for branch in ("main", "one", "two"):
        suites = ["unit", "gpu"] if branch == "main" else ["unit", "gpu", "experiment"]
        pipeline(api, branch, suites, 1, branch)
    for build in "abcd":
        pipeline(api, build, ["unit"], 2, "broken")
    assert pipeline(api, "last", ["unit"], 3, "fix")[:2] == ("incomplete", ["gpu on acme"])


def test_neither_a_nightly_suite_nor_one_that_was_tried_once_is_awaited(api):
    api.upload(report(*PASSING, suite="by hand", day=1))
    for day, revision in enumerate((OLD, NEW, "3" * 40), 2):
        pipeline(api, f"push {day}", ["unit"], day, revision=revision)
        pipeline(api, f"night {day}", ["unit", "timing"], day, revision=revision)
    assert pipeline(api, "push", ["unit"], 9, revision="4" * 40)[0] == "pass"
    assert pipeline(api, "proposed", ["unit"], 9, "fix")[0] == "pass"


def test_two_workflows_do_not_wait_for_each_others_suites(api):
    for day, branch in enumerate(("main", "main", "one", "two", "three", "four"), 1):
        for suite in ("unit", "gpu"):
            assert pipeline(api, f"{suite} {day}", [suite], day, branch, revision=str(day))[1] == []


def test_a_pull_request_that_sends_only_a_new_suite_lacks_the_usual_ones(api):
    for day, branch in enumerate(("main", "one", "two", "three"), 1):
        pipeline(api, branch, ["unit", "gpu"], day, branch)
    assert pipeline(api, "new", ["smoke"], 9, "fix")[:2] == ("incomplete", ["gpu on acme", "unit on acme"])


def test_a_suite_that_long_lived_branches_gained_is_awaited(api):
    for day, suites in enumerate((["unit"], ["unit", "gpu"]), 1):
        for branch in ("main", "one", "two", "three"):
            pipeline(api, f"{branch} {day}", suites, day, branch)
    assert pipeline(api, "last", ["unit"], 9, "fix")[:2] == ("incomplete", ["gpu on acme"])


@pytest.mark.parametrize("revision", [None, OLD])
@pytest.mark.parametrize("new_key", [str, lone_upload_key])
def test_a_base_without_keys_of_its_own_has_usual_suites_too(api, new_key, revision):
    for suite in ("unit", "gpu", "models"):
        lone_upload(api, suite, 1, key=new_key(), revision=revision)
    assert pipeline(api, "1", ["unit", "gpu"], 2, "fix")[:2] == ("incomplete", ["models on acme"])


def test_a_lone_upload_does_not_hide_the_last_pipeline(api):
    pipeline(api, "1", ["unit", "gpu"], 1)
    lone_upload(api, "unit", 2)
    assert pipeline(api, "2", ["unit"], 3, backend=[])[1] == ["gpu on acme"]


@pytest.mark.parametrize("new_key", [str, lone_upload_key])
def test_a_suite_that_cron_uploads_is_no_part_of_cis_pipelines(api, new_key):
    lone_upload(api, "unit", 1, key=new_key())
    for day in (2, 3, 4):
        pipeline(api, f"push {day}", ["unit"], day, revision=str(day) * 40)
        lone_upload(api, "timing", day, key=new_key())
    assert pipeline(api, "proposed", ["unit"], 9, "fix")[:2] == ("pass", [])
    assert pipeline(api, "push", ["unit"], 9, revision="9" * 40)[:2] == ("pass", [])


def test_lone_uploads_of_other_suites_hide_no_usual_suite(api):
    for day, branch in enumerate(("one", "two", "three"), 1):
        lone_upload(api, "lint", day, revision=str(day) * 40)
        pipeline(api, f"push {day}", ["unit", "gpu"], day, revision=str(day) * 40)
        lone_upload(api, "smoke", day, branch=branch, base_branch="main")
    assert pipeline(api, "proposed", ["unit"], 9, "fix")[:2] == ("incomplete", ["gpu on acme"])
