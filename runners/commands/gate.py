"""Gate every run with a key, once all their shards are in."""

import argparse
import os
import time
from typing import Any

from runners.ci import fields_from_ci
from runners.commands import flags
from runners.commands.sending import connect
from runners.common.terminal import say
from runners.errors import CannotDo, SaidNo

_POLL_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--key", help="default: from CI's variables")
    add(
        "--wait",
        type=seconds,
        default=0,
        metavar="SECONDS",
        help="for shards, backends and suites; default: 0",
    )
    add(
        "--backend", type=flags.slug, action="append", default=[], metavar="SLUG", help="one that must report"
    )
    add("--suite", action="append", default=[], help="one that must come; default: the backends' usual ones")
    add("--timings", action="store_true", help="a slower case fails it too")
    add("--findings", action="store_true", help="a new finding fails it too")


def seconds(text: str) -> float:
    return 0 if float(text) == 0 else flags.amount(text)


def execute(arguments: argparse.Namespace) -> None:
    key = arguments.key or fields_from_ci(os.environ).get("key")
    if not key:
        raise CannotDo("Give the runs' key with --key.")
    client = connect(to_write=False)
    deadline = time.monotonic() + arguments.wait
    options = {name: getattr(arguments, name) for name in ("backend", "suite", "timings", "findings")}
    gate = client.gate(key=key, **options)
    while _is_waiting(gate) and time.monotonic() < deadline:
        time.sleep(min(_POLL_SECONDS, max(deadline - time.monotonic(), 0)))
        gate = client.gate(key=key, **options)
    say(gate["markdown"])
    if gate["gate"] in ("fail", "incomplete"):
        raise SaidNo


def _is_waiting(gate: Any) -> bool:
    return bool(gate["gate"] == "incomplete" or gate["awaited"])
