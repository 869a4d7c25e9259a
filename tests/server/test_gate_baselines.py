"""Which runs a gate holds a run against, and which runs reach the matrix."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from catalog.ingest.prune import prune
from catalog.models import Backend, Run
from tests.support import report, result

PASSING = [result("a"), result("b", op="Sub")]
FAILING = [result("a", "fail"), result("b", "fail", "Sub")]
SKIPPED = [result("a", "skipped"), result("b", "skipped", "Sub")]
SKIPPING_A, FAILING_A = [SKIPPED[0], PASSING[1]], [FAILING[0], PASSING[1]]
OLD, NEW = "1" * 40, "2" * 40
JUNIT = '<testsuite><testcase name="test_add">{}</testcase></testsuite>'


def main(api, results, day, **fields):
    return api.upload(report(*results, **{"day": day, "branch": "main", **fields}))


def gate(api, results, **fields):
    """The verdict and the summary of a pull request."""
    run = api.upload(report(*results, **{"day": 20, "branch": "fix", "base_branch": "main", **fields}))["id"]
    answer = api.get("gate/", run=run).json()
    return answer["gate"], answer["markdown"]


@pytest.mark.parametrize(
    ("branch", "base_branch"),
    [("", "main"), ("main", "main"), ("master", "main"), ("main", "release"), ("release", "release")],
)
def test_a_run_with_a_base_branch_reaches_no_matrix_and_no_baseline(api, branch, base_branch):
    main(api, PASSING, 1)
    verdicts = [gate(api, FAILING, day=day, branch=branch, base_branch=base_branch)[0] for day in (2, 3)]
    assert verdicts == ["fail", "fail"]
    assert gate(api, FAILING)[0] == "fail"
    assert api.score()[0] == "full"


def test_an_import_from_a_forks_main_stays_out_and_says_so(api):
    options = {"backend": "acme", "pattern": "test_{op}", "branch": "main"}
    api.send("junit", JUNIT.format(""), **options)
    receipt = api.send("junit", JUNIT.format("<failure/>"), **options, base_branch="main", base_revision=OLD)
    assert "it is a pull request, and not in the matrix" in receipt["warnings"][0]
    assert api.score()[0] == "full"
    assert api.get(f"runs/{receipt['runs'][0]}/").json()["base_revision"] == OLD


def test_the_summary_says_when_a_run_counts_for_want_of_a_branch(api):
    assert "names no branch" in gate(api, PASSING, branch="", base_branch="")[1]
    assert "names no branch" not in gate(api, PASSING, day=21, branch="main", base_branch="")[1]


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        (FAILING, "fail"),
        ([result("a", "unsupported"), PASSING[1]], "fail"),
        (PASSING, "pass"),
        (SKIPPING_A, "pass"),
        (PASSING[1:], "pass"),
        (SKIPPED, "no-baseline"),
    ],
)
@pytest.mark.parametrize("skips", [SKIPPED, [result("test_gpu.py", "skipped", None)]])
def test_a_skip_on_main_does_not_erase_the_last_pass(api, skips, results, verdict):
    main(api, PASSING, 1)
    assert "Every case of this run is skipped" in " ".join(main(api, skips, 2)["warnings"])
    main(api, skips, 3)
    assert gate(api, results)[0] == verdict


@pytest.mark.parametrize("branch", ["main", "release"])
@pytest.mark.parametrize("partial", [False, True])
def test_a_case_that_the_base_skips_is_held_to_its_last_result(api, branch, partial):
    main(api, [result("a"), result("b", "fail"), result("c", "skipped"), result("d")], 1, branch=branch)
    main(api, [result("a"), result("b", "skipped"), result("c"), result("d")], 2, branch=branch)
    skipping = [result(case, "skipped") for case in "abc"] + [result("d")]
    warnings = main(api, skipping, 3, branch=branch, partial=partial)["warnings"]
    assert ("2 case(s) that passed are now skipped: a, c." in warnings[0]) == (branch == "main")
    main(api, skipping, 4, branch=branch, partial=partial)
    failing = [result(case, "fail") for case in "abc"] + [result("d")]
    verdict, summary = gate(api, failing, base_branch=branch)
    assert (verdict, "| 2 | 0 | 0 | 0 | 1 |" in summary) == ("fail", True)
    assert "3 case(s) that" in summary


@pytest.mark.parametrize("skipping", [SKIPPED, SKIPPING_A])
@pytest.mark.parametrize("earlier", [None, FAILING_A])
def test_building_main_again_without_a_gpu_does_not_erase_its_passes(api, earlier, skipping):
    if earlier:
        main(api, earlier, 1)
    for attempt, results in enumerate((FAILING, PASSING, skipping, skipping), 1):
        api.upload(report(*results, day=2, branch="main", key="k", attempt=attempt))
    main(api, skipping, 3)
    assert gate(api, FAILING_A)[0] == "fail"
    assert gate(api, PASSING, day=21)[0] == "pass"


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(PASSING, FAILING, "fail"), (FAILING, PASSING, "pass")]
)
def test_a_case_that_a_branch_always_skipped_is_held_to_main_before_that_branch(api, before, after, verdict):
    main(api, before, 1)
    main(api, SKIPPING_A, 2, branch="release")
    main(api, after, 3)
    found, summary = gate(api, FAILING_A, base_branch="release")
    assert (found, "or else on the default branch" in summary) == (verdict, True)


def test_a_base_revision_that_was_built_again_without_a_gpu_is_still_measured(api):
    for attempt, results in enumerate((PASSING, SKIPPED), 1):
        main(api, results, 1, key="k", attempt=attempt, revision=OLD)
    main(api, [*FAILING_A, result("new")], 2, revision=NEW)
    verdict, summary = gate(api, PASSING, base_revision=OLD)
    assert (verdict, "never measured" in summary, "only in part" in summary) == ("pass", False, False)
    assert gate(api, FAILING_A, day=21, base_revision=OLD)[0] == "fail"


@pytest.mark.parametrize(("on_main", "first_attempt"), [(FAILING_A, PASSING), (PASSING, SKIPPED)])
def test_a_base_branch_has_results_if_any_attempt_tried_a_case(api, on_main, first_attempt):
    for attempt, results in enumerate((first_attempt, SKIPPED), 1):
        main(api, results, 1, key="k", attempt=attempt, branch="release")
    main(api, on_main, 2)
    assert gate(api, FAILING_A, base_branch="release")[0] == "fail"


def verdicts_around_pruning(api, base_branch):
    before = gate(api, FAILING_A, base_branch=base_branch)[0]
    deleted = prune(Backend.objects.get(), datetime(2024, 3, 10, tzinfo=UTC))
    return before, deleted, gate(api, FAILING_A, day=21, base_branch=base_branch)[0]


@pytest.mark.parametrize("branch", ["main", "release"])
def test_pruning_keeps_a_pass_that_only_a_replaced_attempt_has(api, branch):
    main(api, SKIPPING_A, 1, branch=branch)
    for attempt, results in enumerate((PASSING, SKIPPING_A), 1):
        main(api, results, 2, key="k", attempt=attempt, branch=branch)
    for day in (3, 4):
        main(api, SKIPPING_A, day, branch=branch)
    assert verdicts_around_pruning(api, branch) == ("fail", 1, "fail")


def test_pruning_keeps_the_run_that_tells_when_a_branch_left_main(api):
    main(api, PASSING, 1)
    main(api, FAILING_A, 3)
    for day in (2, 4, 5):
        main(api, SKIPPING_A, day, branch="release")
    assert verdicts_around_pruning(api, "release") == ("fail", 1, "fail")


def test_main_is_warned_of_the_passes_in_a_module_that_skips_itself(api):
    main(api, [result("cpu"), result("t.gpu::a"), result("t.gpu.Conv::b"), result("t.gpus::c")], 1)
    warnings = main(api, [result("cpu"), result("t.gpu", "skipped", None)], 2)["warnings"]
    assert "2 case(s) that passed are now skipped: t.gpu.Conv::b, t.gpu::a." in warnings[0]


def test_a_module_that_main_skips_keeps_its_tests_passes_and_a_deleted_test_does_not(api):
    main(api, [result("cpu"), result("gpu::a"), result("old")], 1)
    main(api, [result("cpu"), result("gpu::a")], 2)
    assert gate(api, [result("cpu"), result("gpu::a"), result("old", "fail")])[0] == "pass"
    main(api, [result("cpu"), result("gpu", "skipped", None)], 3)
    assert gate(api, [result("cpu"), result("gpu::a", "fail")], day=21)[0] == "fail"
    assert gate(api, [result("cpu"), result("gpu::a"), result("old", "fail")], day=22)[0] == "pass"


@pytest.mark.parametrize("skips", [["t.gpu"], ["t.gpu::a", "t.gpu.Conv::b"]])
def test_a_module_that_no_longer_imports_loses_the_passes_that_main_skips(api, skips):
    main(api, [result("cpu"), result("t.gpu::a"), result("t.gpu.Conv::b")], 1)
    main(api, [result("cpu"), *(result(case, "skipped") for case in skips)], 2)
    verdict, summary = gate(api, [result("cpu"), result("t.gpu", "error", None)])
    assert (verdict, "Lost in **Add** (2)" in summary) == ("fail", True)
    skipping = [result("cpu"), result("t.gpu", "skipped", None), result("t.gp", "error", None)]
    assert gate(api, skipping, day=21)[0] == "pass"
    assert gate(api, [result("cpu"), result("t.gpu::a", "fail")], day=22, partial=True)[0] == "fail"


def test_a_case_that_was_always_skipped_does_not_make_the_gate_read_every_night(api, monkeypatch):
    for day in range(1, 11):
        main(api, [result("a"), result("never", "skipped")], day)
    read = []
    reports = Run.reports
    monkeypatch.setattr(Run, "reports", lambda run: read.append(run.pk) or reports(run))
    assert gate(api, [result("a"), result("never", "fail")])[0] == "pass"
    assert len(set(read)) == 2


@pytest.mark.parametrize("base_revision", [None, OLD])
@pytest.mark.parametrize("earlier", [[PASSING, SKIPPED], [SKIPPED]])
def test_a_retry_fails_after_main_has_recovered(api, earlier, base_revision):
    for day, results in enumerate(earlier, 1):
        main(api, results, day, revision=OLD)
    gate(api, FAILING, day=5, key="k", base_revision=base_revision)
    main(api, PASSING, 6)
    assert gate(api, FAILING, day=7, key="k", attempt=2)[0] == "fail"


@pytest.mark.parametrize("results", [FAILING, SKIPPED])
def test_a_baseline_without_a_pass_gives_no_tick(api, results):
    main(api, results, 1)
    verdict, summary = gate(api, FAILING)
    assert (verdict, "✅" in summary, "none of its cases passes" in summary) == ("no-baseline", False, True)


@pytest.mark.parametrize("base_revision", [OLD, OLD[:7]])
def test_a_test_that_main_gained_meanwhile_is_not_lost(api, base_revision):
    main(api, PASSING, 1, revision=OLD)
    main(api, [*PASSING, result("new")], 2, revision=NEW)
    verdict, summary = gate(api, PASSING, base_revision=base_revision)
    assert (verdict, "never measured" in summary) == ("pass", False)
    assert gate(api, FAILING, day=21, base_revision=base_revision)[0] == "fail"


def test_a_base_revision_counts_though_it_was_measured_later_or_on_the_default_branch(api):
    main(api, PASSING, 1, revision=OLD)
    main(api, [*PASSING, result("new")], 25, revision=NEW)
    assert gate(api, PASSING, base_revision=NEW)[0] == "fail"
    assert gate(api, PASSING, day=26, base_revision=OLD, base_branch="release")[0] == "pass"


def test_a_base_revision_that_was_never_measured_is_named(api):
    main(api, PASSING, 1, revision=NEW)
    gate(api, FAILING, day=2, revision=OLD)  # a pull request's run measures no base
    verdict, summary = gate(api, FAILING, base_revision=OLD)
    assert (verdict, "The base revision 1111111 was never measured" in summary) == ("fail", True)


def test_measuring_the_base_revision_again_brings_in_no_later_commit(api):
    main(api, PASSING, 1, revision=OLD)
    main(api, [FAILING[0], PASSING[1], result("new")], 2, revision=NEW)
    main(api, PASSING[1:], 3, revision=OLD, partial=True)
    main(api, SKIPPED, 4, revision=OLD)
    assert gate(api, PASSING, base_revision=OLD)[0] == "pass"
    assert gate(api, FAILING_A, day=21, base_revision=OLD)[0] == "fail"


def test_a_base_revision_that_was_skipped_or_measured_in_part_is_named(api):
    only_a = [PASSING[0], FAILING[1]]
    main(api, only_a, 1, revision=OLD)
    main(api, SKIPPED, 2, revision=NEW)
    main(api, PASSING, 4, revision="3" * 40)
    verdict, summary = gate(api, only_a, base_revision=NEW)
    assert (verdict, "2222222 skipped every case" in summary) == ("fail", True)
    main(api, PASSING[:1], 3, revision=NEW, partial=True)
    assert "measured only in part" in gate(api, only_a, day=21, base_revision=NEW)[1]


def test_a_base_revision_that_skipped_all_is_not_said_to_stand_in_for_itself(api):
    main(api, PASSING, 1, revision=OLD)
    main(api, SKIPPED, 2, revision=NEW)
    verdict, summary = gate(api, FAILING, base_revision=NEW)
    assert (verdict, "stands in" in summary, "held to their last results" in summary) == ("fail", False, True)


def test_a_base_revision_with_only_a_skipped_partial_run_was_never_measured(api):
    main(api, PASSING, 1, revision=OLD)
    main(api, [result("gpu", "skipped")], 2, revision=NEW, partial=True)
    assert "2222222 was never measured" in gate(api, FAILING, base_revision=NEW)[1]


@pytest.mark.parametrize("base_revision", [None, NEW])
def test_a_pass_names_the_run_that_a_slow_clock_may_have_hidden(api, base_revision):
    main(api, FAILING_A, 1)
    gate(api, FAILING_A, day=4, key="retried")
    mended = main(api, PASSING, 5)["id"]
    verdict, summary = gate(api, FAILING_A, started_at="2024-03-05T09:55:00Z", base_revision=base_revision)
    assert (verdict, f"Run {mended} of the default branch came first" in summary) == ("pass", True)
    assert "came first" not in gate(api, FAILING_A, day=6, key="retried", attempt=2)[1]


def test_a_failing_pull_request_without_a_base_revision_is_told_what_stood_in(api):
    main(api, PASSING, 1, revision=OLD)
    assert "names no base revision" not in gate(api, PASSING)[1]
    main(api, [*PASSING, result("new")], 2, revision=NEW)
    assert "names no base revision" in gate(api, PASSING, day=21)[1]
    assert "names no base revision" not in gate(api, FAILING, day=22, base_revision=OLD)[1]


def test_an_attempt_that_replaces_a_failure_is_told_so_and_the_summary_names_the_case(api):
    main(api, PASSING, 1)
    assert gate(api, FAILING, key="k")[0] == "fail"
    retry = api.upload(report(*PASSING, key="k", attempt=2, branch="fix", base_branch="main"))
    assert "2 case(s) failed in attempt 1 of this key and now pass: a, b." in retry["warnings"][0]
    assert "both passed and failed in its attempts" in api.get("gate/", key="k").json()["markdown"]


def test_a_retry_may_correct_the_base_revision(api):
    main(api, PASSING, 1, revision=OLD)
    main(api, [*PASSING, result("new")], 2, revision=NEW)
    assert gate(api, PASSING, key="k", base_revision=NEW)[0] == "fail"
    assert gate(api, PASSING, key="k", attempt=3, base_revision=OLD)[0] == "pass"
    late = report(*PASSING, key="k", attempt=2, branch="fix", base_branch="main", base_revision=NEW)
    assert Run.objects.get(pk=api.upload(late, 200)["id"]).base_revision == OLD


def test_a_report_that_was_stored_when_base_revision_was_unknown_still_opens(api):
    run = Run.objects.get(pk=main(api, PASSING, 1)["id"])
    run.uploads.update(report=gzip.compress(json.dumps(report(*PASSING, base_revision=48211)).encode()))
    assert gate(api, FAILING)[0] == "fail"


def test_shards_need_not_all_know_the_base_revision(api):
    for shard, revision in enumerate((None, OLD, None), 1):
        fields = {"key": "k", "shards": 3, "shard": shard, "base_revision": revision}
        run = api.upload(report(result(f"case {shard}"), **fields))["id"]
    assert api.get(f"runs/{run}/").json()["base_revision"] == OLD


@pytest.mark.parametrize(
    ("base_branch", "started_at", "verdict"),
    [
        ("main", "2024-03-05T09:55:00Z", "fail"),
        ("", "2024-03-05T09:55:00Z", "fail"),
        ("", "2024-03-01T10:00:00Z", "no-baseline"),  # an old night, sent late
    ],
)
def test_a_slow_clock_still_finds_the_baseline(api, base_branch, started_at, verdict):
    main(api, PASSING, 5)
    branch = "fix" if base_branch else "main"
    assert gate(api, FAILING, started_at=started_at, branch=branch, base_branch=base_branch)[0] == verdict


def test_a_base_branch_is_its_own_builds_or_else_its_pull_request_or_else_the_default_branch(api):
    main(api, PASSING, 1)
    only_b = FAILING_A
    verdict, summary = gate(api, only_b, day=2, base_branch="next")
    assert (verdict, "The base branch next has no results" in summary) == ("fail", True)
    gate(api, only_b, day=3, branch="next")
    verdict, summary = gate(api, only_b, day=4, base_branch="next")
    assert (verdict, "of its pull request, stands in" in summary) == ("pass", True)
    main(api, PASSING, 5, branch="next")
    gate(api, only_b, day=6, branch="next")
    assert gate(api, only_b, day=7, base_branch="next")[0] == "fail"


def test_a_complete_run_names_the_cases_that_leave_the_matrix(api):
    main(api, PASSING, 1)
    assert main(api, [result("c")], 2, partial=True)["warnings"] == []
    (warning,) = main(api, [PASSING[0], result("d")], 3)["warnings"]
    assert warning.endswith("2 will leave the matrix: b, c.")


@pytest.mark.parametrize("name", ["{}", "Run {}", " run{} ", "#{}", "https://ops.invalid/runs/{}/"])
def test_compare_takes_a_run_as_pages_name_it(api, client, name):
    main(api, PASSING, 1)
    run = main(api, FAILING, 2)["id"]
    assert "Gate: fail" in client.get("/compare/", {"head": name.format(run)}).text


def test_a_slug_that_is_a_number_is_a_backend(api, client):
    main(api, PASSING, 1)
    run = main(api, FAILING, 2)["id"]
    main(api, PASSING, 3, slug=str(run))
    assert len(api.get("compare/", base="acme", head=run).json()["fixes"]) == 2
    assert "has no baseline of its own" in api.get("compare/", head=run).text
    assert api.get(f"runs/{run}/diff/").json()["gate"] == "fail"
    assert f"/compare/?head=Run+{run})" in api.get("gate/", run=run).json()["markdown"]
    assert "Gate: fail" in client.get(Run.objects.get(pk=run).gate_url).text


def test_a_withdrawn_runs_comparison_says_so(api, client):
    first, second = (main(api, PASSING, day)["id"] for day in (1, 2))
    api.delete(f"runs/{second}/")
    said = f"Run {second} was withdrawn"
    assert said in client.get("/compare/", {"head": second}).text
    assert said in client.get("/compare/", {"base": second, "head": first}).text
    assert said in api.get("gate/", run=second).json()["markdown"]
    assert said in api.get(f"runs/{second}/diff/").json()["notices"][0]
