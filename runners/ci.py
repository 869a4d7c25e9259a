"""Reads a report's own fields from GitHub's and GitLab's CI variables."""

from collections.abc import Mapping

from runners.documents import DEFAULT_BRANCHES


def fields_from_ci(environment: Mapping[str, str]) -> dict[str, str | int]:
    get = environment.get
    if get("GITHUB_RUN_ID") or get("GITHUB_ACTIONS"):
        key, attempt, revision = get("GITHUB_RUN_ID"), get("GITHUB_RUN_ATTEMPT"), get("GITHUB_SHA")
        proposed, base = get("GITHUB_HEAD_REF"), get("GITHUB_BASE_REF")
        branch = get("GITHUB_REF_NAME")
    elif get("CI_PIPELINE_ID") or get("GITLAB_CI"):
        # GitLab counts no attempts, but a retried job has a higher id.
        key, attempt, revision = get("CI_PIPELINE_ID"), get("CI_JOB_ID"), get("CI_COMMIT_SHA")
        proposed, base = (
            get(f"CI_MERGE_REQUEST_{side}_BRANCH_NAME") or get(f"CI_EXTERNAL_PULL_REQUEST_{side}_BRANCH_NAME")
            for side in ("SOURCE", "TARGET")
        )
        branch = get("CI_COMMIT_REF_NAME") or get("CI_COMMIT_BRANCH")
    else:
        return {}
    # A fork's pull request often comes from its own main, which must not pass for ours.
    if proposed and proposed in (*DEFAULT_BRANCHES, base):
        proposed = f"pull-request/{proposed}"
    fields: dict[str, str | int | None] = {
        "key": key,
        "attempt": int(attempt) if attempt and attempt.isdecimal() else None,
        "revision": revision,
        "branch": proposed or branch,
        "base_branch": base,
    }
    return {name: value for name, value in fields.items() if value}
