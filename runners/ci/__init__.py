"""Reads a report's own fields from the variables of a CI service."""

from collections.abc import Mapping

from msgspec import structs

from runners.ci import github, services
from runners.ci.build import proposed_branch

_READERS = (
    github.build,
    services.gitlab,
    services.buildkite,
    services.circleci,
    services.azure,
    services.jenkins,
)


def fields_from_ci(environment: Mapping[str, str]) -> dict[str, str | int]:
    """Returns those of a report's fields that the CI service, if there is one, gives."""
    builds = (read(environment) for read in _READERS)
    build = next(filter(None, builds), None)
    if build is None:
        return {}
    fields = structs.asdict(build)
    if build.base_branch:
        fields["branch"] = proposed_branch(build.branch, build.base_branch)
    return {name: value for name, value in fields.items() if value}


def is_ci(environment: Mapping[str, str]) -> bool:
    """True inside a CI service. Most services set CI, also those whose other variables we do not read."""
    says_so = environment.get("CI", "").lower() in ("true", "1")
    return says_so or any(read(environment) for read in _READERS)


def is_tag_build(environment: Mapping[str, str]) -> bool:
    """True if GitHub or GitLab, which give a tag in place of the branch, is building a tag."""
    return environment.get("GITHUB_REF_TYPE") == "tag" or bool(environment.get("CI_COMMIT_TAG"))


def builds_default_branch(environment: Mapping[str, str]) -> bool:
    """True if GitHub or GitLab is building the repository's default branch, under whatever name."""
    default_branch = environment.get("CI_DEFAULT_BRANCH") or github.default_branch(environment)
    return default_branch is not None and fields_from_ci(environment).get("branch") == default_branch
