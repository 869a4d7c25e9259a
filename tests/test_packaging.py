"""The two distributions and the pinned requirements agree with each other, and with the code."""

import sys
import tomllib
from importlib.metadata import requires

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from project.cli import COMMANDS, SERVER_COMMAND_NAMES
from runners.commands import RUNNER_COMMANDS
from tests.support import ROOT

RUNNER_FOLDER = ROOT / "packages/runner"
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text())
RUNNER = tomllib.loads((RUNNER_FOLDER / "pyproject.toml").read_text())
EXTRAS = FULL["project"]["optional-dependencies"]


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def pinned(file_name):
    lines = (ROOT / file_name).read_text().splitlines()
    return names(line for line in lines if not line.startswith("#"))


def with_dependencies(requirements):
    """The names of all that pip would install for these, going by the installed versions."""
    seen = set()
    waiting = [Requirement(text) for text in requirements]
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) in seen:
                continue
            seen.add((name, extra))
            needs = map(Requirement, requires(name) or ())
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def test_both_distributions_are_one_release():
    for field in ("version", "requires-python", "license", "scripts"):
        assert RUNNER["project"][field] == FULL["project"][field]
    assert RUNNER["build-system"] == FULL["build-system"]
    assert (RUNNER_FOLDER / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_runner_asks_for_the_same_versions_and_offers_every_runtime():
    assert set(RUNNER["project"]["dependencies"]) < set(FULL["project"]["dependencies"])
    runtimes = {name: needs for name, needs in EXTRAS.items() if name not in ("dev", "postgresql")}
    assert RUNNER["project"]["optional-dependencies"] == runtimes


def test_the_runner_has_all_that_its_commands_import():
    paths = [ROOT / path for path in RUNNER["tool"]["hatch"]["build"]["hooks"]["custom"]["paths"]]
    assert [path for path in paths if not path.exists()] == []
    packages = ("catalog", "opmatrix", "project", "runners")
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    imported = graph.find_upstream_modules("project.commands.faults")
    for package in ("opmatrix", "runners"):
        imported |= graph.find_upstream_modules(package, as_package=True)

    def is_shipped(module):
        place = ROOT.joinpath(*module.split("."))
        file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        return any(file.is_relative_to(path) for path in paths)

    ours = {module for module in imported if module.partition(".")[0] in packages}
    assert {module for module in ours if not is_shipped(module)} == set()
    libraries = names(imported - ours - sys.stdlib_module_names)
    runtimes = names(text for needs in RUNNER["project"]["optional-dependencies"].values() for text in needs)
    # Protobuf, whose package is `google`, comes with onnx. Only a user's own tests import pytest.
    assert libraries - names(RUNNER["project"]["dependencies"]) - runtimes == {"google", "pytest"}


def test_every_command_is_in_the_runner_or_is_known_as_the_servers():
    assert sorted(COMMANDS) == sorted([*RUNNER_COMMANDS, "faults", *SERVER_COMMAND_NAMES])


def test_make_run_installs_only_what_running_needs():
    runtimes = [*EXTRAS["onnxruntime"], *EXTRAS["openvino"], *EXTRAS["reference"], *EXTRAS["postgresql"]]
    assert pinned("requirements.txt") == with_dependencies([*FULL["project"]["dependencies"], *runtimes])


def test_make_test_adds_the_rest():
    assert not pinned("requirements.txt") & pinned("requirements-dev.txt")
    everything = pinned("requirements.txt") | pinned("requirements-dev.txt")
    assert names([*EXTRAS["dev"], *EXTRAS["postgresql"]]) <= everything
