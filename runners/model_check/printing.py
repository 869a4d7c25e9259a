"""A model's check, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from runners.model_check.documents import BackendAnswer, ModelAnswer, ModelContract

if TYPE_CHECKING:
    from runners.model_check.trial import ModelOutcome

_BLOCKERS_SHOWN = 12
_LONGEST_MESSAGE = 300


def answer_lines(answer: ModelAnswer, server: str) -> Iterator[str]:
    opsets = ", ".join(f"{domain} {opset}" for domain, opset in answer.opsets.items())
    yield f"{answer.nodes:,} nodes, {len(answer.needs)} needs; {opsets}\n"
    if not answer.backends:
        yield "The server has no backend with results or a declaration."
        return
    rows = [
        (slug, each.verdict, str(len(each.blockers) or ""), _in_brief(each.contract))
        for slug, each in answer.backends.items()
    ]
    yield from _table([("Backend", "Verdict", "Blockers", "Contract"), *rows])
    for slug, each in answer.backends.items():
        if each.blockers:
            yield f"\n{slug}: {each.verdict}"
            yield from (f"  {line}" for line in _blocker_lines(each, server))
    yield f"\n{answer.not_checked}"


def _in_brief(contract: ModelContract) -> str:
    determinism = contract.determinism or "determinism unknown"
    if contract.determinism_ops:
        determinism += f" ({', '.join(contract.determinism_ops)})"
    return "; ".join([determinism, *contract.emulated, *contract.fast_math, *contract.capabilities])


def _blocker_lines(answer: BackendAnswer, server: str) -> Iterator[str]:
    yield from answer.ways_out
    for each in answer.blockers[:_BLOCKERS_SHOWN]:
        version = f"-{each.version}" if each.version else ""
        yield f"{each.op}{version} {each.types}, {each.nodes:,} node(s): " * bool(each.op) + each.reason
        yield from (f"    {line}" for line in (*each.ways_out, *([server + each.url] if each.url else [])))
    if more := len(answer.blockers[_BLOCKERS_SHOWN:]) + len(answer.doubts):
        yield f"--json has {more} more, lesser doubts included."


def trial_lines(trials: Mapping[str, "ModelOutcome"]) -> Iterator[str]:
    rows = [("Backend", "Here", "Latency", "Repeats", "Agreement")]
    for slug, each in trials.items():
        if each.seconds is None:
            rows.append((slug, each.outcome, "", "", ""))
            continue
        agreement = (
            f"{'agrees with' if other in each.agrees_with else 'differs from'} {other} "
            f"({'other shapes' if difference is None else format(difference, '.1e')})"
            for other, difference in each.differences.items()
        )
        repeats = f"{'same bits' if each.repeatable else 'differ'} in {each.repeats}"
        rows.append((slug, each.outcome, f"{1000 * each.seconds:,.2f} ms", repeats, ", ".join(agreement)))
    yield ""
    yield from _table(rows)
    for slug, each in trials.items():
        if each.message:
            yield f"\n{slug}: {' '.join(each.message.split())[:_LONGEST_MESSAGE]}"


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
