"""A change to old runs replays no further than it can reach, and leaves what a rebuild would."""

import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog.ingest import reports
from catalog.models import OpMention, TimingPoint
from tests.server.api import derived_tables
from tests.support import report, result

pytestmark = pytest.mark.thorough

NIGHTS = range(2, 20, 2)


def night(day, *more, **fields):
    outcome = "fail" if day % 4 else "pass"
    timings = [{"case": "steady", "op": "Add", "samples": [day / 1000]}]
    heading = {"day": day, "key": f"day {day}", "timings": timings} | fields
    return report(result("steady"), result("flips", outcome), *more, **heading)


@pytest.fixture
def nights(api):
    return {day: api.upload(night(day))["id"] for day in NIGHTS}


@pytest.fixture
def days_read(nights, monkeypatch):
    """The days of the stored reports that are decoded from now on."""
    days = set()
    decode = reports.stored_report

    def noting(compressed):
        decoded = decode(compressed)
        days.add(decoded.started_at.day)
        return decoded

    monkeypatch.setattr(reports, "stored_report", noting)
    return days


def check_a_rebuild_changes_nothing():
    tables = derived_tables()
    call_command("rebuild")
    assert derived_tables() == tables


@pytest.mark.parametrize(
    "heading", [{"branch": "fix", "base_branch": "main"}, {"branch": "release"}, {"shard": 1, "shards": 2}]
)
def test_withdrawing_a_run_that_never_shaped_the_matrix_replays_nothing(api, days_read, heading):
    run = api.upload(night(5, **heading))["id"]
    assert api.delete(f"runs/{run}/").status_code == 204
    assert days_read <= {5}


def test_a_withdrawal_replays_up_to_the_next_complete_run(api, nights, days_read):
    api.delete(f"runs/{nights[6]}/")
    assert days_read == {4, 6, 8}
    check_a_rebuild_changes_nothing()


def test_a_late_run_replays_up_to_the_next_complete_run(api, days_read):
    api.upload(night(7, partial=True))
    api.upload(night(7, key="late"))
    assert days_read == {6, 7, 8}
    check_a_rebuild_changes_nothing()


def test_retrying_an_old_pipeline_replays_up_to_the_next_complete_run(api, days_read):
    api.upload(night(25, result("more"), key="day 6", attempt=2))
    assert days_read == {4, 6, 8}
    check_a_rebuild_changes_nothing()


def test_the_current_timings_outlast_a_change_just_before_them(api, nights):
    api.delete(f"runs/{nights[16]}/")
    assert TimingPoint.objects.get(is_current=True).run_id == nights[18]


@pytest.mark.parametrize("day", [12, 18])
def test_a_run_that_an_upload_makes_older_is_taken_out_of_its_former_place(api, nights, day):
    api.upload(night(3, key=f"day {day}", attempt=2))
    check_a_rebuild_changes_nothing()


def test_the_first_mention_of_an_op_moves_to_the_run_that_is_now_first(api, nights):
    def first_mentions():
        return list(OpMention.objects.filter(op__name="Rare").values_list("run", flat=True))

    later = api.upload(night(13, result("rare", op="Rare")))["id"]
    earlier = api.upload(night(3, result("rare", op="Rare")))["id"]
    assert first_mentions() == [earlier]
    api.delete(f"runs/{earlier}/")
    assert first_mentions() == [later]
    api.delete(f"runs/{later}/")
    assert first_mentions() == []


UPLOADS = st.fixed_dictionaries(
    {
        "run": st.integers(1, 7),
        "day": st.integers(1, 9),
        "outcomes": st.dictionaries(
            st.sampled_from(["Add", "Odd", "Rare"]), st.sampled_from(["pass", "fail"]), min_size=1
        ),
        "withdrawn": st.sampled_from([None, None, 0, 1, 2]),
    }
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(UPLOADS, min_size=6, max_size=10))
def test_any_uploads_and_withdrawals_leave_what_a_rebuild_does(api, uploads):
    with transaction.atomic():
        runs = []
        for attempt, upload in enumerate(uploads, start=1):
            sent = report(
                *(result(op, outcome, op) for op, outcome in upload["outcomes"].items()),
                timings=[{"case": op, "op": op, "samples": [attempt]} for op in upload["outcomes"]],
                day=upload["day"],
                key=f"run {upload['run']}",
                partial=upload["run"] % 3 == 0,
                attempt=attempt,
            )
            runs.append(api.upload(sent)["id"])
            if upload["withdrawn"] is not None:
                api.delete(f"runs/{runs[upload['withdrawn'] % len(runs)]}/")
        check_a_rebuild_changes_nothing()
        transaction.set_rollback(True)
