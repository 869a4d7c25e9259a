"""Reads a build from GitHub Actions.

For several events its variables name the default branch, and only the payload is right.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from runners.ci import git
from runners.ci.build import Build, branch_name, proposed_branch, whole_number

_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<base_branch>.+)/pr-\d+-\w+")


class _Repository(Struct):
    full_name: str | None = None
    default_branch: str | None = None


class _Commit(Struct):
    ref: str | None = None
    sha: str | None = None


class _PullRequest(Struct):
    head: _Commit = field(default_factory=_Commit)
    base: _Commit = field(default_factory=_Commit)


class _MergeGroup(Struct):
    base_ref: str | None = None
    base_sha: str | None = None


class _WorkflowRun(Struct):
    event: str = ""
    head_branch: str | None = None
    head_sha: str | None = None
    head_repository: _Repository | None = None
    pull_requests: list[_PullRequest] | None = None  # lacks those of forks


class _Issue(Struct):
    number: int = 0
    pull_request: dict[str, object] | None = None


class _Event(Struct):
    """The parts of an event's payload that we read. The classes above mirror GitHub's JSON too."""

    repository: _Repository = field(default_factory=_Repository)
    pull_request: _PullRequest | None = None
    merge_group: _MergeGroup | None = None
    workflow_run: _WorkflowRun | None = None
    issue: _Issue | None = None


def build(environment: Mapping[str, str]) -> Build | None:
    get = environment.get
    if not (get("GITHUB_RUN_ID") or get("GITHUB_ACTIONS")):
        return None
    plain = Build(
        key=get("GITHUB_RUN_ID"),
        attempt=whole_number(get("GITHUB_RUN_ATTEMPT")),
        revision=get("GITHUB_SHA"),
        # A head ref marks a pull request, even where the base ref was not passed on.
        branch=proposed_branch(get("GITHUB_HEAD_REF"), None) or get("GITHUB_REF_NAME"),
        base_branch=get("GITHUB_BASE_REF"),
    )
    found = _with_event(plain, get("GITHUB_EVENT_NAME", ""), _read_event(get("GITHUB_EVENT_PATH")))
    queued = _QUEUE_BRANCH.fullmatch(found.branch or "")
    return replace(found, base_branch=queued["base_branch"]) if queued else found


def default_branch(environment: Mapping[str, str]) -> str | None:
    return _read_event(environment.get("GITHUB_EVENT_PATH")).repository.default_branch


def _read_event(path: str | None) -> _Event:
    """Reads the event's payload, or returns an empty one.

    A container may have the variables and lack the file.
    """
    try:
        return msgspec.json.decode(Path(path or "").read_bytes(), type=_Event)
    except (OSError, msgspec.DecodeError):
        return _Event()


def _with_event(plain: Build, name: str, event: _Event) -> Build:
    """Corrects what the variables say by the event's payload."""
    if event.workflow_run:
        return _after_workflow(plain, event.workflow_run, event.repository)
    if name == "workflow_run":
        return replace(plain, branch=None, revision=None)  # nothing says what the other workflow built
    if group := event.merge_group:
        return replace(plain, base_branch=branch_name(group.base_ref), base_revision=group.base_sha)
    if event.issue and event.issue.pull_request:
        # Started by a comment, whose payload names neither the branches nor the commit.
        branch = f"pull-request/{event.issue.number}"
        return replace(plain, branch=branch, base_branch=plain.branch, revision=None)
    if not (plain.base_branch or event.pull_request):
        return plain
    request = event.pull_request or _PullRequest()
    if name == "pull_request_target":  # its GITHUB_SHA is not the pull request's
        return replace(plain, revision=request.head.sha, base_revision=_base_revision(request))
    merge_commit = plain.revision if plain.revision != request.head.sha else None
    return replace(
        plain,
        branch=request.head.ref or plain.branch,
        base_branch=plain.base_branch or request.base.ref,
        base_revision=_base_revision(request, merge_commit),
    )


def _after_workflow(plain: Build, run: _WorkflowRun, repository: _Repository) -> Build:
    """Returns the build of a `workflow_run`, which is about whatever the other workflow built."""
    built = replace(plain, branch=run.head_branch, revision=run.head_sha)
    names = (run.head_repository and run.head_repository.full_name, repository.full_name)
    is_of_a_fork = all(names) and names[0] != names[1]
    if not (run.event.startswith("pull_request") or is_of_a_fork):
        return built
    # For a fork, the list has pull requests into that fork.
    request = run.pull_requests[0] if run.pull_requests and not is_of_a_fork else _PullRequest()
    default_branch = repository.default_branch or plain.branch or "main"
    base_branch = request.base.ref or default_branch
    return replace(built, base_branch=base_branch, base_revision=_base_revision(request))


def _base_revision(request: _PullRequest, merge_commit: str | None = None) -> str | None:
    """Returns the commit of the base branch that the job's checkout holds, or else the payload's."""
    commit = git.checked_out()
    if commit == request.head.sha:  # not merged, so it lacks what the base has gained since it forked
        return git.merge_base(commit, request.base.ref or "") or request.base.sha
    merge = git.merge_at(commit)
    if merge and merge.second_parent == request.head.sha:
        return merge.first_parent
    # The payload's base may be older than the commit that GitHub has merged the pull request into.
    return git.merged_into(merge_commit) or request.base.sha
