from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog import ingest
from catalog.ingest.prune import prune
from catalog.models import Backend, Run
from tests.server.api import derived_tables
from tests.support import report, result

NIGHTS = st.tuples(
    st.sampled_from(["p", "pp", "pp", "pp", "pf", "ppp", "ppf"]), st.sampled_from([0, 0, 0, 1])
)


def upload(api, day, letters, **fields):
    results = (result(f"case{n}", "pass" if letter == "p" else "fail") for n, letter in enumerate(letters))
    api.upload(report(*results, day=day, key=str(day), **fields))


def test_quiet_nights_and_old_pull_requests_go(api):
    for day, letters in enumerate(["p", "p", "pp", "pp", "pf", "pf", "pf"], start=1):
        upload(api, day, letters)
    upload(api, 8, "p", branch="release")
    upload(api, 9, "p", branch="release")
    upload(api, 10, "f", branch="fix", base_branch="release")
    call_command("prune", "--dry-run")
    assert Run.objects.count() == 10
    call_command("prune")
    assert sorted(Run.objects.values_list("key", flat=True)) == ["1", "3", "5", "7", "9"]


@pytest.mark.thorough
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(NIGHTS, min_size=5, max_size=8))
def test_rebuilding_after_pruning_gives_the_same_matrix_and_history(api, nights):
    with transaction.atomic():
        for day, (letters, partial) in enumerate(nights, start=1):
            upload(api, day, letters, partial=bool(partial))
        before = derived_tables()
        backend = Backend.objects.get()
        prune(backend, datetime.now(UTC))
        assert derived_tables() == before
        ingest.rebuild(backend)
        assert derived_tables() == before
        transaction.set_rollback(True)
