"""The report.json of ONNX's backend scoreboard."""

import re
from datetime import UTC, datetime

from msgspec import Struct

from catalog.formats.checking import typed
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import Facts, case_name, onnx_case
from runners.common.json_bytes import BadDocument, parse_json
from runners.documents import DEFAULT_DOMAIN, Outcome, Result
from runners.suites import DEFAULT_SUITE

_NODE_TESTS = "OnnxBackendNodeModelTest"
_NO_CAUSE = "The scoreboard gives no cause: the result was wrong, or the backend refused or raised."


class _Report(Struct, frozen=True):
    passed: list[str]
    failed: list[str]
    skipped: list[str] = []
    date: str | None = None


def recognises(start: str) -> bool:
    return start.startswith("{") and "OnnxBackend" in start and '"benchmarks"' not in start


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    report = typed(parse_json(data), _Report)
    listed: dict[Outcome, list[str]] = {
        "pass": report.passed,
        "fail": report.failed,
        options.skips: report.skipped,
    }
    results = [_result(test, outcome) for outcome, tests in listed.items() for test in tests]
    return Imported(
        runs={UNNAMED: Measured(DEFAULT_SUITE, DEFAULT_DOMAIN, results, started_at=_date(report.date))}
    )


def _result(test: str, outcome: Outcome) -> Result:
    owner, _, name = test.rpartition("::")
    message = _NO_CAUSE if outcome == "fail" else ""
    if owner and not owner.endswith(_NODE_TESTS):  # a whole model
        return Result(case=case_name(test), op=None, outcome=outcome, message=message)
    facts: Facts = {"op": None, **onnx_case(name)}
    return Result(case=case_name(re.sub("_cpu$", "", name)), outcome=outcome, message=message, **facts)


def _date(text: str | None) -> datetime | None:
    """Reads the report's date, which has the month first and no zone.

    The scoreboard's own runners keep UTC.
    """
    if text is None:
        return None
    try:
        return min(
            datetime.strptime(text.strip(), "%m/%d/%Y %H:%M:%S").replace(tzinfo=UTC), datetime.now(UTC)
        )
    except ValueError as error:
        raise BadDocument("date", f"{text[:50]!r} is not month/day/year hours:minutes:seconds.") from error
