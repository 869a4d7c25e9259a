"""A model's check, for a terminal. It fits one screen, and `--json` has the rest."""

import math
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from runners.common.terminal import table_lines
from runners.faults.wording import counted
from runners.model_check.documents import BackendAnswer, Blocker, ModelAnswer, ModelContract

_LEAST_SCREEN = (80, 24)  # columns and lines
_WIDEST = 160
_LINES_A_BLOCKER = 2
_OPS_NAMED = 2


def answer_lines(answer: ModelAnswer, server: str, *, model_file: str = "MODEL") -> Iterator[str]:
    """Yields the table of verdicts, and as many blockers as fit on the screen.

    `model_file` goes into the commands that it suggests.
    """
    columns, rows = map(max, shutil.get_terminal_size(_LEAST_SCREEN), _LEAST_SCREEN)
    width = min(columns, _WIDEST)
    used = {need.domain for need in answer.needs}
    opsets = ", ".join(f"{domain} {opset}" for domain, opset in answer.opsets.items() if domain in used)
    head = [f"{counted(answer.nodes, 'node')}, {counted(len(answer.needs), 'need')}; {opsets}"]
    if not answer.backends:
        yield from (*head, "The server has no backend with results or a declaration.")
        return
    head += [_clipped(line, width) for line in _table(answer)]
    for slug, found in answer.backends.items():
        if found.need_fixed_sizes and found.verdict != "blocked":
            ops = ", ".join(found.need_fixed_sizes)
            head.append(_clipped(f"{slug} may need fixed input sizes, for {ops}.", width))
    backend = next(iter(answer.backends)) if len(answer.backends) == 1 else "B"
    foot = [
        "Fusions, weights and inputs are not covered. To try the whole model:",
        f"  opmatrix diagnose {shlex.quote(model_file)} --backend {backend}",
    ]
    troubled = {slug: found for slug, found in answer.backends.items() if found.blockers}
    room = rows - 3 - _height([*head, *foot], width)  # less the prompt, and two empty lines
    yield from (*head, "")
    for position, (slug, found) in enumerate(troubled.items()):
        share = math.ceil(room / (len(troubled) - position))
        lines = _section(slug, found, server, model_file, width, share)
        room -= _height(lines, width)
        yield from lines
    if troubled:
        yield ""
    yield from foot


def _table(answer: ModelAnswer) -> Iterator[str]:
    rows = [
        (slug, found.verdict, _ops_of(found.blockers), _in_brief(found.contract))
        for slug, found in answer.backends.items()
    ]
    return table_lines([("Backend", "Verdict", "Because of", "Contract"), *rows])


def _in_brief(contract: ModelContract) -> str:
    determinism = contract.determinism or "determinism unknown"
    if contract.determinism_ops:
        determinism += f" ({', '.join(contract.determinism_ops)})"
    return "; ".join([determinism, *contract.emulated, *contract.fast_math, *contract.capabilities])


def _section(
    slug: str, found: BackendAnswer, server: str, model_file: str, width: int, room: int
) -> list[str]:
    """Returns as many of the backend's blockers as fit in `room` lines, or if none does, just the command."""
    commands = []
    if found.verdict in ("unknown", "declared") and found.to_measure:
        command = found.to_measure[-1].command.replace("--model FILE", f"--model {shlex.quote(model_file)}")
        commands.append(f"  To settle it: {command}")
    advice = [*(f"  {way}" for way in found.ways_out), *commands]
    for count in range(min(len(found.blockers), max(room, 0)), 0, -1):
        more = len(found.blockers) - count + len(found.doubts)
        title = f"{slug}: {found.verdict}" + (f" (--json has {more} more)" if more else "")
        # Links are the first to go.
        link_bases = (server, None) if count == 1 else (server,)
        for link_base in link_bases:
            blockers = [
                line for blocker in found.blockers[:count] for line in _lines(blocker, link_base, width)
            ]
            lines = [title, *blockers, *advice]
            if _height(lines, width) <= room:
                return lines
    return commands if _height(commands, width) <= room else []


def _lines(blocker: Blocker, server: str | None, width: int) -> list[str]:
    text = " ".join([blocker.reason, *blocker.ways_out])
    if blocker.op:
        version = f"-{blocker.version}" if blocker.version else ""
        text = f"{blocker.op}{version} {blocker.types}, {counted(blocker.nodes, 'node')}: {text}"
    most = _LINES_A_BLOCKER + 1 if blocker.ways_out else _LINES_A_BLOCKER
    lines = textwrap.wrap(
        text, width, initial_indent="  ", subsequent_indent="    ", max_lines=most, placeholder=" …"
    )
    url = blocker.cases[0].url if blocker.cases else blocker.url
    if url and server is not None:
        lines.append(f"    {server}{url}")
    return lines


def _ops_of(blockers: Sequence[Blocker]) -> str:
    ops = list(dict.fromkeys(blocker.op or "the model" for blocker in blockers))
    named = ", ".join(ops[:_OPS_NAMED])
    return f"{named} +{len(ops) - _OPS_NAMED}" if len(ops) > _OPS_NAMED else named


def _height(lines: Sequence[str], width: int) -> int:
    """Returns how many rows the lines take on the screen, where a link or a command may wrap."""
    return sum(max(len(line) - 1, 0) // width + 1 for line in lines)


def _clipped(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 1]}…"
