"""Keep a domain and its contracts in version control."""

import argparse
import difflib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runners.backends import KERNELS_PREFIX, silence_telemetry
from runners.backends.kernels.domain_document import domain_document
from runners.backends.kernels.loading import load_domain
from runners.commands.sending import connect
from runners.common.json_bytes import BadDocument, parse_json
from runners.common.terminal import say, warn
from runners.documents import TORCH_DOMAIN
from runners.errors import CannotDo
from runners.measuring.probing import read_torch_domain

if TYPE_CHECKING:
    from runners.fleet.client import Client

_OPINFO = "torch:opinfo"
_ETAG = "etag"  # in the file: the state of the domain that it was made from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("direction", choices=("pull", "push"))
    add("domain", help="such as com.acme")
    add("file", type=Path, help="a JSON file; or, to push, kernels:MODULE:NAME or torch:opinfo")
    add("--dry-run", action="store_true", help="say what would change, and change nothing")
    add("--over-pushes", action="store_true", help="for CI: replace later pushes, but still no other edit")
    add("--force", action="store_true", help="push even if that undoes edits")


def execute(arguments: argparse.Namespace) -> None:
    if arguments.direction == "pull":
        if _is_python(arguments.file):
            raise CannotDo("A domain can be pulled only into a JSON file.")
        _pull(connect(to_write=False), arguments.domain, arguments.file, dry_run=arguments.dry_run)
    else:
        _push(connect(), arguments)


def _pull(client: "Client", domain: str, file: Path, *, dry_run: bool) -> None:
    document, etag = client.pull_domain(domain)
    text = _as_text(document, etag)
    if dry_run:
        local = file.read_text(encoding="utf-8-sig") if file.exists() else ""
        lines = difflib.unified_diff(local.splitlines(), text.splitlines(), str(file), domain, lineterm="")
        say("\n".join(lines) or f"{file} is up to date.")
    else:
        file.write_text(text, encoding="utf-8")
        say(f"Wrote the {len(document['ops']):,} ops of {domain} to {file}")


def _push(client: "Client", arguments: argparse.Namespace) -> None:
    domain = arguments.domain
    file = arguments.file
    document = _from_python(str(file), domain) if _is_python(file) else _from_json(file)
    plan = client.plan_domain(domain, document)
    pulled_at = document.pop(_ETAG, None)
    for line in plan["changes"]:
        say(line)
    for warning in plan["warnings"]:
        warn(f"warning: {warning}")
    only_pushes_since = not plan["has_unseen_edits"] and (pulled_at is None or arguments.over_pushes)
    if plan["changes"] and not (pulled_at == plan["etag"] or only_pushes_since or arguments.force):
        raise CannotDo(_conflict_message(domain, file, was_pulled=bool(pulled_at)))
    count = len(plan["changes"])
    if arguments.dry_run:
        say(f"Dry run: {count} change(s) would be made to {domain}.")
        return
    etag = client.push_domain(domain, document, unless_changed_from=plan["etag"])
    if pulled_at not in (None, etag):
        file.write_text(_as_text(document, etag), encoding="utf-8")
    say(f"Made {count} change(s) to {domain}.")


def _conflict_message(domain: str, file: Path, *, was_pulled: bool) -> str:
    """Says that a push would undo edits on the server, and what to do about it."""
    if str(file) == _OPINFO:
        when = "on the server"
        remedy = "Push with --force to give those edits up."
    elif _is_python(file):
        when = "on the server"
        remedy = "Make the same edits in your code, or push with --force."
    else:
        when = (
            f"since {file} was pulled" if was_pulled else f"on the server, and {file} was not pulled from it"
        )
        remedy = "Commit your file, pull, and merge the two; or push with --force."
    return f"Nothing was pushed: {domain} has been edited {when}. The changes above may undo that. {remedy}"


def _is_python(file: Path) -> bool:
    return str(file).startswith(KERNELS_PREFIX) or str(file) == _OPINFO


def _from_json(file: Path) -> dict[str, Any]:
    try:
        return parse_json(file.read_bytes())
    except BadDocument as problem:
        raise CannotDo(f"{file}: {problem}") from problem


def _from_python(target: str, name: str) -> dict[str, Any]:
    """Returns the document of a domain that is defined in code.

    It needs no device. The user's file is imported here, and PyTorch in a child.
    """
    if target == _OPINFO:
        if name != TORCH_DOMAIN:
            raise CannotDo(f"{target} is the domain {TORCH_DOMAIN}, and not {name}.")
        return read_torch_domain()
    silence_telemetry()
    domain = load_domain(target)
    if domain.name != name:
        raise CannotDo(f"{target} is the domain {domain.name}, and not {name}.")
    return domain_document(domain)


def _as_text(document: dict[str, Any], etag: str) -> str:
    return msgspec.json.format(msgspec.json.encode({_ETAG: etag, **document})).decode() + "\n"
