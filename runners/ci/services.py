"""Reads the variables of each service but GitHub. A function gives None outside its own service.

All but GitLab give a key and a branch only to a pull request, so that their other builds count as the
default branch's unless a flag says otherwise.
"""

import time
from collections.abc import Mapping

from runners.ci import git
from runners.ci.build import Build, branch_name, proposed_branch, whole_number
from runners.documents import DEFAULT_BRANCHES

_LONGEST_KEY = 200
_STARTED_AT_MILLISECONDS = time.time_ns() // 1_000_000
_JENKINS_COMMITTER = "Jenkins <nobody@nowhere>"


def gitlab(environment: Mapping[str, str]) -> Build | None:
    get = environment.get
    if not (get("CI_PIPELINE_ID") or get("GITLAB_CI")):
        return None
    source, target = (
        get(f"CI_MERGE_REQUEST_{side}_BRANCH_NAME") or get(f"CI_EXTERNAL_PULL_REQUEST_{side}_BRANCH_NAME")
        for side in ("SOURCE", "TARGET")
    )
    return Build(
        key=get("CI_PIPELINE_ID"),
        attempt=whole_number(get("CI_JOB_ID")),  # GitLab counts no attempts, but a retry has a higher id
        revision=get("CI_COMMIT_SHA"),
        branch=proposed_branch(source, target) or get("CI_COMMIT_REF_NAME") or get("CI_COMMIT_BRANCH"),
        base_branch=target,
        # The first is set only where the pipeline builds the result of the merge.
        base_revision=get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or get("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
    )


def buildkite(environment: Mapping[str, str]) -> Build | None:
    get = environment.get
    if not (get("BUILDKITE") or get("BUILDKITE_BUILD_ID")):
        return None
    revision = get("BUILDKITE_COMMIT")
    if revision == "HEAD":  # of a build that was started by hand or by a schedule
        revision = None
    base_branch = get("BUILDKITE_PULL_REQUEST_BASE_BRANCH") or get("BUILDKITE_MERGE_QUEUE_BASE_BRANCH")
    if not (base_branch or whole_number(get("BUILDKITE_PULL_REQUEST"))):
        return Build(revision=revision)
    retries = whole_number(get("BUILDKITE_RETRY_COUNT")) or 0
    return Build(
        key=get("BUILDKITE_BUILD_ID"),
        attempt=retries + 1,
        revision=revision,
        branch=get("BUILDKITE_BRANCH"),
        base_branch=base_branch or get("BUILDKITE_PIPELINE_DEFAULT_BRANCH") or DEFAULT_BRANCHES[0],
        base_revision=get("BUILDKITE_MERGE_QUEUE_BASE_COMMIT"),
    )


def circleci(environment: Mapping[str, str]) -> Build | None:
    """Reads CircleCI's variables.

    It names no base branch. It builds branches, and marks each that has an open pull request.
    """
    get = environment.get
    if not (get("CIRCLECI") or get("CIRCLE_WORKFLOW_ID")):
        return None
    branch = get("CIRCLE_BRANCH")
    if fork_number := get("CIRCLE_PR_NUMBER"):
        branch = f"pull/{fork_number}"
    elif not get("CIRCLE_PULL_REQUEST") or branch in DEFAULT_BRANCHES:
        return Build(revision=get("CIRCLE_SHA1"))
    return Build(
        # Running the failed jobs again keeps the workspace, and makes a new workflow.
        key=get("CIRCLE_WORKFLOW_WORKSPACE_ID") or get("CIRCLE_WORKFLOW_ID"),
        attempt=whole_number(get("CIRCLE_BUILD_NUM")),
        revision=get("CIRCLE_SHA1"),
        branch=branch,
    )


def azure(environment: Mapping[str, str]) -> Build | None:
    get = environment.get
    if not (get("TF_BUILD") or get("BUILD_BUILDID")):
        return None
    revision = get("BUILD_SOURCEVERSION")
    target = get("SYSTEM_PULLREQUEST_TARGETBRANCH")
    if not target:
        return Build(revision=revision)
    is_merge_ref = revision != get("SYSTEM_PULLREQUEST_SOURCECOMMITID")
    return Build(
        key=get("BUILD_BUILDID"),
        attempt=whole_number(get("SYSTEM_JOBATTEMPT")),
        revision=revision,
        branch=branch_name(get("SYSTEM_PULLREQUEST_SOURCEBRANCH")),
        base_branch=branch_name(target),
        base_revision=git.merged_into(revision) if is_merge_ref else None,
    )


def jenkins(environment: Mapping[str, str]) -> Build | None:
    """Reads Jenkins's variables.

    A multibranch pipeline sets CHANGE_*, and the GitHub Pull Request Builder ghprb*.
    """
    get = environment.get
    if not (get("JENKINS_URL") or get("JENKINS_HOME") or get("CHANGE_TARGET")):
        return None
    revision = get("GIT_COMMIT")
    target = get("CHANGE_TARGET") or get("ghprbTargetBranch")
    if not (target or get("CHANGE_ID")):
        return Build(revision=revision)
    # Each agent makes a merge commit of its own, and only its parents are the same for all shards.
    base_revision = None
    merge = git.merge_at(revision)
    if merge and _JENKINS_COMMITTER in merge.committer:
        revision = merge.first_parent
        base_revision = merge.second_parent
    return Build(
        key=get("BUILD_TAG", "")[-_LONGEST_KEY:],  # the job's path and the build's number
        attempt=_STARTED_AT_MILLISECONDS,  # Jenkins does not count the retries of a step
        revision=revision,
        branch=get("CHANGE_BRANCH") or get("ghprbSourceBranch") or get("BRANCH_NAME"),
        base_branch=target or DEFAULT_BRANCHES[0],
        base_revision=base_revision,
    )
