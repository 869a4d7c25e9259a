"""The flags that set a report's own fields, and the kinds of value that flags take."""

import argparse
import math
import os
import re
from collections.abc import Mapping
from typing import Any

from runners.ci import fields_from_ci, git
from runners.documents import DEFAULT_BRANCHES, SLUG, SLUG_RULE

_SEED_DIGITS = 20
_REPORT_FLAGS = ("key", "attempt", "revision", "branch", "base_branch", "base_revision")


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the report's own fields (all but --shard are filled from CI variables)"
    )
    group.add_argument("--key", help="reports with the same backend, suite and key are one run")
    group.add_argument("--shard", type=shard, metavar="I/N", help="shard I of N, from 1")
    group.add_argument("--attempt", type=count, help="a higher attempt replaces its shard")
    group.add_argument("--revision", help="the backend's commit")
    add_branch_flags(group)
    group.add_argument("--base-revision", help="the commit of the base branch that the build holds")


def add_branch_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--branch", help="only the default branch changes the matrix")
    parser.add_argument("--base-branch", help="the branch that a pull request would merge into")


def report_fields(arguments: argparse.Namespace, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the fields to set on a report that already has those in `given`.

    A flag outranks what the report already has, and that outranks CI's variables.
    """
    flags = {name: getattr(arguments, name) for name in _REPORT_FLAGS}
    if arguments.shard:
        flags["shard"], flags["shards"] = arguments.shard
    if not given.get("key") and given.get("attempt") == 1:
        given = {**given, "attempt": None}  # a runner outside CI wrote it, and CI's key needs CI's attempt
    from_ci = {name: value for name, value in fields_from_ci(os.environ).items() if not given.get(name)}
    # An empty flag is a shell variable that was not set, and must not erase a pull request's branch.
    fields = from_ci | {name: value for name, value in flags.items() if value}
    known = {**given, **fields}
    if known.get("base_revision"):
        return fields
    if held := _base_revision_from_git(known):
        fields["base_revision"] = held
    return fields


def _base_revision_from_git(fields: Mapping[str, Any]) -> str | None:
    branch, base_branch = fields.get("branch"), fields.get("base_branch")
    if not base_branch and (not branch or branch in DEFAULT_BRANCHES):
        return None
    return git.merge_base(str(fields.get("revision") or "HEAD"), str(base_branch or ""))


def shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return int(parts[1]), int(parts[2])


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def index(text: str) -> str:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return text


def seed(text: str) -> int:
    if not text.isdecimal() or len(text) > _SEED_DIGITS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of up to {_SEED_DIGITS} digits")
    return int(text)


def amount(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def slug(text: str) -> str:
    if not SLUG.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a slug: {SLUG_RULE}")
    return text


def option(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not K=V")
    return key, value
