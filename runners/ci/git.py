"""Asks the git repository in the working folder which commit of the base branch a build holds."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from runners.documents import DEFAULT_BRANCHES


class Merge(NamedTuple):
    """A merge commit."""

    first_parent: str
    second_parent: str
    committer: str


def merge_base(revision: str, base_branch: str) -> str | None:
    """Returns the newest commit of the base branch that the revision holds.

    Without a base branch, it takes the default one. It returns None if the clone cannot tell.
    """
    names = [base_branch] if base_branch else ["HEAD", *DEFAULT_BRANCHES]
    refs = [f"refs/remotes/origin/{name}" for name in names] + [f"refs/heads/{name}" for name in names]
    for ref in refs:
        if common := _git("merge-base", "--end-of-options", revision, ref):
            # The build holds all that the clone knows of the branch, and of a stale one it may hold more.
            holds_the_tip = common == _git("rev-parse", ref)
            return None if holds_the_tip and not _is_fresh(common) else common
    return None


def checked_out() -> str:
    """Returns the commit in the working folder, or "" outside a repository."""
    return _git("rev-parse", "HEAD")


def merge_at(revision: str | None) -> Merge | None:
    """Returns the merge commit at the revision, if it is one. Even a clone of depth 1 knows its parents."""
    commit = _git("cat-file", "commit", "--end-of-options", revision) if revision else ""
    header = commit.partition("\n\n")[0].splitlines()
    parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
    if len(parents) != 2:
        return None
    return Merge(parents[0], parents[1], next(line for line in header if line.startswith("committer ")))


def merged_into(revision: str | None) -> str | None:
    merge = merge_at(revision)
    return merge.first_parent if merge else None


def _is_fresh(tip: str) -> bool:
    """False if the last fetch left out that branch, as in a workspace that fetches only pull requests."""
    last_fetch = Path(_git("rev-parse", "--git-path", "FETCH_HEAD"))
    return not last_fetch.is_file() or tip.encode() in last_fetch.read_bytes()


def _git(*words: str) -> str:
    """Runs git, and returns its output, or "" if it fails."""
    offline = os.environ | {"GIT_ALLOW_PROTOCOL": "none"}  # a partial clone would fetch what it lacks
    try:
        finished = subprocess.run(
            ["git", *words], env=offline, capture_output=True, text=True, errors="replace"
        )
    except (OSError, ValueError):  # git is not installed, or a word holds a NUL
        return ""
    return finished.stdout.strip() if finished.returncode == 0 else ""
