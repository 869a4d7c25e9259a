"""A model's check, for a terminal."""

from collections.abc import Iterator

from runners.common.terminal import table_lines
from runners.model_check.documents import BackendAnswer, ModelAnswer, ModelContract

_BLOCKERS_SHOWN = 12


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
    yield from table_lines([("Backend", "Verdict", "Blockers", "Contract"), *rows])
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
