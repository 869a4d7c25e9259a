"""What a CI service says about the build that it is running."""

from msgspec import Struct

from runners.documents import DEFAULT_BRANCHES


class Build(Struct, frozen=True, kw_only=True):
    """The fields of a report that a CI service knows."""

    key: str | None = None
    attempt: int | None = None
    revision: str | None = None
    branch: str | None = None
    base_branch: str | None = None
    base_revision: str | None = None


def whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def branch_name(ref: str | None) -> str | None:
    return ref and ref.removeprefix("refs/heads/")


def proposed_branch(name: str | None, base_branch: str | None) -> str | None:
    """Returns the name under which a pull request's branch is reported.

    A fork's pull request often comes from its own main, which readers must not take for ours.
    """
    return f"pull-request/{name}" if name and name in (*DEFAULT_BRANCHES, base_branch) else name
