"""A fault as a report in Markdown, for a bug tracker."""

import re
from collections.abc import Iterator

from catalog.publishing.markdown import block, prose, text
from catalog.wording.commands import reproduce_command, run_command
from runners.common.crash_output import lines_without_frames
from runners.documents import BackendInfo, Result
from runners.faults.fault import Fault, Tried
from runners.faults.symptoms import cause_line
from runners.faults.wording import listed

_NAMED = 100
_LONGEST_MESSAGE = 3000
_EXPECTED_AND_ACTUAL = re.compile(r"(.{0,200}?): expected (.{1,200}?), got (.{1,200}?)(?:, off by | \(|$)")


def bug_report(fault: Fault, backend: BackendInfo, nearest: Tried | None, since: str = "") -> str:
    """Returns the report.

    `backend` is as the smallest case's run describes it. `nearest` is the nearest passing case.
    """
    parts = [
        f"# {prose(fault.title)}",
        "\n".join(_scope(fault, since)),
        "## Smallest case",
        *_example(fault.example),
    ]
    if nearest:
        parts.append(f"The nearest case that passes is {text(nearest.result.case)}.")
    parts += [
        "## To reproduce",
        *_commands(backend, fault.example),
        "## Versions",
        "\n".join(_versions(backend)),
        f"Fault {fault.id}, as Opmatrix groups the cases by their probable cause.",
    ]
    return "\n\n".join(parts) + "\n"


def _scope(fault: Fault, since: str) -> Iterator[str]:
    yield f"- Cases: {len(fault.cases):,}"
    if fault.ops:
        yield f"- Ops: {prose(listed(fault.ops, _NAMED))}"
    if fault.dtypes:
        yield f"- Types: {prose(listed(fault.dtypes, _NAMED))}"
    for sentence in filter(None, (*fault.shared, since)):
        yield f"- {prose(sentence)}"


def _example(example: Tried) -> Iterator[str]:
    result = example.result
    facts = [result.op, result.dtype]
    if result.version is not None:
        facts.append(f"version {result.version}")
    if result.opset is not None:
        facts.append(f"opset {result.opset}")
    if result.features:
        facts.append(f"with {listed(result.features, _NAMED)}")
    about = ", ".join(filter(None, facts))
    name = f"{text(result.case)}, of the suite {text(example.suite)}"
    yield f"{name}: {prose(about)}." if about else f"{name}."
    expected, actual = _expected_and_actual(result)
    yield f"- Expected: {expected}\n- Actual: {actual}"
    if result.message:
        yield block("\n".join(lines_without_frames(result.message))[:_LONGEST_MESSAGE])


def _expected_and_actual(result: Result) -> tuple[str, str]:
    message = result.message or ""
    found = _EXPECTED_AND_ACTUAL.match(message)
    if result.outcome == "fail" and found:
        place, expected, actual = found.groups()
        return f"{text(expected)} ({text(place)})", text(actual)
    cause = cause_line(result)
    expected = "the case passes" if result.outcome == "fail" else "the case runs"
    return expected, f"{result.outcome}: {text(cause, 300)}" if cause else result.outcome


def _commands(backend: BackendInfo, example: Tried) -> Iterator[str]:
    run = run_command(backend, *example.place)
    if run is None:
        yield f"Run {text(example.result.case)} in the backend's own tests."
        return
    yield block(run, "sh")
    if reproduce := reproduce_command(backend, *example.place):
        yield "This writes the model and its data to a folder, with a script that runs it:"
        yield block(reproduce, "sh")


def _versions(backend: BackendInfo) -> Iterator[str]:
    yield f"- Backend: {text(backend.slug)} {text(backend.version or 'of an unstated version')}"
    facts = {
        "Device": [backend.device or ""],
        "Driver": [backend.driver or ""],
        "Options": [f"{key}={value}" for key, value in backend.options.items()],
        "Libraries": [f"{name} {version}" for name, version in sorted(backend.libraries.items())],
    }
    for label, values in facts.items():
        if any(values):
            yield f"- {label}: {', '.join(map(text, values))}"
