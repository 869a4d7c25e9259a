"""What the commands that talk to a server share."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from runners.ci import builds_default_branch, fields_from_ci, is_ci, is_tag_build
from runners.common.terminal import counts_line, say, warn
from runners.errors import CannotDo, SaidNo

if TYPE_CHECKING:
    from runners.fleet.client import Client

Printer = Callable[[str], None]


class Sent(NamedTuple):
    """The run that an upload went into. It is `overtaken` if another job's results stand in its place."""

    run: int
    overtaken: bool


def connect(*, to_write: bool = True) -> "Client":
    try:
        from runners.fleet.client import Client  # late: measuring alone must work without httpx
    except ModuleNotFoundError as error:
        raise CannotDo(f"Talking to a server needs the {error.name} package.") from error
    return Client.from_environment(to_write=to_write)


def send_report(client: "Client", report: bytes, label: str, tell: Printer = say) -> list[Sent]:
    receipt = client.upload(report)
    tell(f"{label}: stored. Its run has {counts_line(receipt['counts']) or 'no cases'}.\n{receipt['url']}")
    warn_of(receipt["warnings"])
    return [Sent(receipt["id"], receipt["overtaken"])]


def send_declaration(
    client: "Client", slug: str, declaration: bytes, fields: Mapping[str, Any], tell: Printer = say
) -> None:
    """Sends a declaration, unless this is a pull request.

    Only runs have branches, so a declaration changes the matrix for everyone.
    """
    if fields.get("base_branch"):
        warn_of(["Not sent, because this is a pull request, and the matrix would follow it at once."])
        return
    warn_if_without_branch(fields)
    branch = fields.get("branch") or ""
    is_ci_branch = branch == fields_from_ci(os.environ).get("branch")  # a flag may name another
    if is_ci_branch and is_tag_build(os.environ):
        branch = ""  # a release's build is a usual place to declare from
    is_default = is_ci_branch and builds_default_branch(os.environ)
    answer = client.declare(slug, declaration, branch, is_repository_default=is_default)
    warn_of(answer["warnings"])
    if answer.get("stored", True):
        tell(f"{slug}: declared.\n{client.url}/backends/{slug}/")


def gate_runs(client: "Client", runs: Sequence[Sent], *, timings: bool, findings: bool = False) -> None:
    """Prints the gate's summary, and raises SaidNo if a pass was lost.

    One shard cannot wait for the others, so it fails only on what is lost already.
    """
    if not runs:
        raise CannotDo("There is nothing to gate: no file held a run.")
    if any(sent.overtaken for sent in runs):
        raise CannotDo(
            "There is no verdict: the run holds another job's results in place of these. "
            "Give each job its own --shard or --suite."
        )
    numbers = list(dict.fromkeys(sent.run for sent in runs))
    gate = client.gate(run=numbers, timings=timings, findings=findings)
    say(gate["markdown"])
    if gate["lost"]:
        raise SaidNo
    if gate["gate"] == "incomplete":
        warn_of(["This is no verdict, because shards are missing. `opmatrix gate` waits for them all."])


def warn_if_without_branch(fields: Mapping[str, Any], *, is_gated: bool = False) -> None:
    """Warns of an upload from CI, or a gated one, that names no branch.

    At a terminal, no branch is the usual way to say "the default one". In a build it may be a slip.
    """
    if not (fields.get("branch") or fields.get("base_branch")) and (is_gated or is_ci(os.environ)):
        warn(
            "WARNING: this upload names no branch, so what it sends will count as the default branch's, and "
            "change the matrix. Give --branch, and for a pull request --base-branch."
        )


def warn_of(warnings: Iterable[str]) -> None:
    for warning in warnings:
        warn(f"warning: {warning}")
