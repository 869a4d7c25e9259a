"""A report's fields from each CI service's variables, and from git."""

import json
import subprocess
from unittest.mock import ANY

import pytest

from runners.ci import builds_default_branch, fields_from_ci, git, is_ci
from tests.support import program

GITHUB = {"GITHUB_RUN_ID": "77", "GITHUB_SHA": "tip", "GITHUB_REF_NAME": "main"}
JENKINS = {"JENKINS_URL": "http://ci.invalid/", "BUILD_TAG": "77", "GIT_COMMIT": "head", "BRANCH_NAME": "x"}
BUILDKITE = {
    "BUILDKITE": "true",
    "BUILDKITE_BUILD_ID": "77",
    "BUILDKITE_COMMIT": "head",
    "BUILDKITE_BRANCH": "fix",
    "BUILDKITE_PULL_REQUEST": "false",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "",
    "BUILDKITE_RETRY_COUNT": "1",
}
CIRCLECI = {
    "CIRCLECI": "true",
    "CIRCLE_WORKFLOW_ID": "another with each retry",
    "CIRCLE_WORKFLOW_WORKSPACE_ID": "77",
    "CIRCLE_BUILD_NUM": "2",
    "CIRCLE_SHA1": "head",
    "CIRCLE_BRANCH": "fix",
}
AZURE = {"TF_BUILD": "True", "BUILD_BUILDID": "77", "BUILD_SOURCEVERSION": "head", "SYSTEM_JOBATTEMPT": "2"}
OPEN = {"CIRCLE_PULL_REQUEST": "https://forge.invalid/pull/5"}
CHANGE = {"CHANGE_ID": "5", "CHANGE_BRANCH": "fix", "CHANGE_TARGET": "next"}
PROPOSED = {"key": "77", "revision": "head", "branch": "fix", "base_branch": "next"}
RETRIED = PROPOSED | {"attempt": 2}


@pytest.mark.parametrize(
    "variables", [JENKINS, BUILDKITE, CIRCLECI, AZURE, CIRCLECI | OPEN | {"CIRCLE_BRANCH": "main"}]
)
def test_a_nightly_build_gets_no_branch_and_no_key(variables):
    assert (fields_from_ci(variables), is_ci(variables)) == ({"revision": "head"}, True)


@pytest.mark.parametrize(
    ("variables", "fields"),
    [
        (JENKINS | CHANGE, PROPOSED | {"attempt": ANY}),
        (JENKINS | {"ghprbSourceBranch": "fix", "ghprbTargetBranch": "next"}, PROPOSED | {"attempt": ANY}),
        (
            GITHUB | {"GITHUB_HEAD_REF": "main"},
            {"key": "77", "revision": "tip", "branch": "pull-request/main"},
        ),
        (BUILDKITE | {"BUILDKITE_PULL_REQUEST": "5", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "next"}, RETRIED),
        (
            BUILDKITE
            | {"BUILDKITE_MERGE_QUEUE_BASE_BRANCH": "next", "BUILDKITE_MERGE_QUEUE_BASE_COMMIT": "b"},
            RETRIED | {"base_revision": "b"},
        ),
        (CIRCLECI | OPEN, {"key": "77", "attempt": 2, "revision": "head", "branch": "fix"}),
        (
            CIRCLECI | {"CIRCLE_PR_NUMBER": "5", "CIRCLE_BRANCH": "main"},
            {"key": "77", "attempt": 2, "revision": "head", "branch": "pull/5"},
        ),
        (
            AZURE
            | {
                "SYSTEM_PULLREQUEST_SOURCEBRANCH": "refs/heads/fix",
                "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/next",
            },
            RETRIED,
        ),
        (
            {
                "CI_PIPELINE_ID": "77",
                "CI_COMMIT_SHA": "head",
                "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "fix",
                "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "next",
                "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
                "CI_MERGE_REQUEST_DIFF_BASE_SHA": "b",
            },
            PROPOSED | {"base_revision": "b"},
        ),
    ],
)
def test_a_pull_request_is_known_on_each_service(variables, fields):
    assert fields_from_ci(variables) == fields


def on_github(folder, name, event, **variables):
    path = folder / "event.json"
    path.write_text(json.dumps(event | {"repository": {"full_name": "acme/npu", "default_branch": "main"}}))
    return fields_from_ci(GITHUB | {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(path), **variables})


def workflow_run(event, branch, repository="acme/npu", pull_requests=()):
    about = {"event": event, "head_branch": branch, "head_sha": "head", "pull_requests": pull_requests}
    return {"workflow_run": about | {"head_repository": {"full_name": repository}}}


REQUEST = {"head": {"ref": "fix", "sha": "head"}, "base": {"ref": "next", "sha": "b"}}
QUEUE = "gh-readonly-queue/next/pr-5-0a1b2c"
HOLDING = PROPOSED | {"base_revision": "b"}
REFS = {"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "next"}


@pytest.mark.parametrize(
    ("name", "event", "variables", "fields"),
    [
        ("pull_request", {"pull_request": REQUEST}, REFS, HOLDING | {"revision": "tip"}),
        ("pull_request_target", {"pull_request": REQUEST}, REFS, HOLDING),
        ("workflow_run", workflow_run("pull_request", "fix", pull_requests=[REQUEST]), {}, HOLDING),
        (
            "workflow_run",
            workflow_run("pull_request", "main", "fork/npu", [REQUEST]),
            {},
            PROPOSED | {"branch": "pull-request/main", "base_branch": "main"},
        ),
        ("workflow_run", workflow_run("merge_group", QUEUE), {}, PROPOSED | {"branch": QUEUE}),
        ("workflow_run", workflow_run("push", "fix"), {}, {"key": "77", "revision": "head", "branch": "fix"}),
        (
            "workflow_run",
            workflow_run("schedule", "main", pull_requests=[REQUEST]),
            {},
            {"key": "77", "revision": "head", "branch": "main"},
        ),
        ("workflow_run", {}, {"GITHUB_EVENT_PATH": "not-mounted.json"}, {"key": "77"}),
        (
            "merge_group",
            {"merge_group": {"base_ref": "refs/heads/next", "base_sha": "b"}},
            {"GITHUB_REF_NAME": QUEUE, "GITHUB_SHA": "head"},
            HOLDING | {"branch": QUEUE},
        ),
        (
            "issue_comment",
            {"issue": {"number": 5, "pull_request": {"url": "https://forge.invalid/5"}}},
            {},
            {"key": "77", "branch": "pull-request/5", "base_branch": "main"},
        ),
        ("issue_comment", {"issue": {"number": 5}}, {}, {"key": "77", "revision": "tip", "branch": "main"}),
    ],
)
def test_githubs_payload_says_what_was_built(tmp_path, name, event, variables, fields):
    assert on_github(tmp_path, name, event, **variables) == fields


def in_git(*words):
    identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.invalid")
    finished = subprocess.run([program("git"), *identity, *words], capture_output=True, text=True, check=True)
    return finished.stdout.strip()


def commit(message):
    in_git("commit", "--allow-empty", "--message", message)
    return in_git("rev-parse", "HEAD")


def test_git_tells_which_commit_of_the_base_a_build_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert git.merge_base("HEAD", "main") is None
    in_git("init", "--initial-branch=main")
    forked_at = commit("one")
    in_git("switch", "--create", "fix")
    commit("a fix")
    in_git("switch", "main")
    moved_to = commit("two")
    assert git.merge_base("fix", "main") == git.merge_base("fix", "") == forked_at
    assert (
        git.merge_base("fix", "absent") is git.merge_base("--all", "main") is git.merge_base("\0", "") is None
    )

    in_git("switch", "--create", "merged")
    in_git("merge", "--no-edit", "fix")
    merge = in_git("rev-parse", "HEAD")
    in_git("clone", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    fields = on_github(tmp_path, "pull_request", {"pull_request": REQUEST}, GITHUB_SHA=merge, **REFS)
    assert fields["base_revision"] == moved_to


@pytest.mark.parametrize("name", ["pull_request", "pull_request_target", "workflow_run"])
def test_on_github_the_base_revision_follows_what_the_job_checked_out(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    in_git("init", "--initial-branch=next")
    forked_at = commit("one")
    in_git("switch", "--create", "fix")
    head = commit("a fix")
    in_git("switch", "next")
    in_payload, moved_to = commit("two"), commit("three")
    request = {"head": {"ref": "fix", "sha": head}, "base": {"ref": "next", "sha": in_payload}}
    event = {"pull_request": request}
    if name == "workflow_run":
        event = workflow_run("pull_request", "fix", pull_requests=[request])

    def base_revision(**variables):
        return on_github(tmp_path, name, event, **REFS, **variables).get("base_revision")

    assert base_revision() == in_payload
    in_git("switch", "--create", "merged")
    in_git("merge", "--no-edit", "fix")
    assert base_revision() == moved_to
    in_git("switch", "fix")
    assert base_revision() == forked_at
    assert base_revision(GITHUB_SHA=in_git("rev-parse", "merged")) == forked_at
    in_git("clone", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    assert base_revision() == in_payload


def test_a_stale_base_branch_gives_no_base_revision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_git("init", "--initial-branch=main")
    cloned_at = commit("one")
    in_git("clone", ".", "workspace")
    forked_at = commit("two")
    in_git("switch", "--create", "fix")
    head = commit("a fix")
    monkeypatch.chdir("workspace")
    assert git.merge_base("HEAD", "main") == cloned_at
    in_git("fetch", "origin", "fix")
    assert git.merge_base(head, "main") is None
    in_git("fetch", "origin", "main")
    assert git.merge_base(head, "main") == forked_at


def test_a_merge_that_jenkins_made_stands_for_its_parents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_git("init", "--initial-branch=next")
    commit("one")
    in_git("branch", "fix")
    base = commit("two")
    in_git("switch", "fix")
    head = commit("a fix")
    in_git("-c", "user.name=Jenkins", "-c", "user.email=nobody@nowhere", "merge", "--no-edit", "next")
    fields = fields_from_ci(JENKINS | CHANGE | {"GIT_COMMIT": in_git("rev-parse", "HEAD")})
    assert (fields["revision"], fields["base_revision"]) == (head, base)


@pytest.mark.parametrize("branch", ["trunk", "fix"])
def test_the_repositorys_default_branch_declares_under_any_name(tmp_path, branch):
    (tmp_path / "event").write_text('{"repository": {"default_branch": "trunk"}}')
    github = GITHUB | {"GITHUB_REF_NAME": branch, "GITHUB_EVENT_PATH": str(tmp_path / "event")}
    gitlab = {"GITLAB_CI": "true", "CI_COMMIT_REF_NAME": branch, "CI_DEFAULT_BRANCH": "trunk"}
    assert builds_default_branch(github) == builds_default_branch(gitlab) == (branch == "trunk")
