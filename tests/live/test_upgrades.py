"""Data that an earlier release derived wrongly is derived again."""

import pytest

from catalog.formats.checking import fingerprint
from tests.support import opmatrix, report, result

REPORTS = [
    report(result("a"), result("b", "skipped"), day=1),
    report(result("a", "fail"), day=2, branch="main"),
]
AS_IT_WAS = f"""
from django.core.management import call_command
from django.utils import timezone
from catalog import ingest
from catalog.formats.report import read_report
from catalog.models import Run

for document in {REPORTS}:
    ingest.receive(read_report(document, timezone.now()))
Run.objects.filter(branch="main").update(base_branch="main")
call_command("migrate", "catalog", "0005", verbosity=0)
"""
OUTCOMES = "print(CaseResult.objects.get(case='a').outcome)"
DIGESTS = "print(*Run.objects.order_by('pk').values_list('skips_digest', flat=True))"


@pytest.mark.thorough
def test_a_pull_request_that_had_reached_the_matrix_leaves_it(tmp_path):
    def manage(*words):
        finished = opmatrix("manage", *words, OPMATRIX_HOME=tmp_path)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    manage("migrate")
    manage("shell", "--command", AS_IT_WAS)
    manage("migrate")
    assert manage("shell", "--command", OUTCOMES).endswith("pass\n")
    assert manage("shell", "--command", DIGESTS).split()[-2:] == [fingerprint(["b"]), fingerprint([])]
