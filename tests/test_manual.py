"""The manual names only settings, flags and headings that exist."""

import argparse
import re

import pytest

from project.cli import COMMANDS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)
FLAG = r"(?<![\w-])--[a-z][a-z-]*"
# The manual's recipes call other programs too.
FLAGS_OF_OTHER_PROGRAMS = {
    "curl": "--data --data-binary --fail-with-body --globoff --retry --show-error --silent",
    "jq": "--exit-status --raw-output",
    "pip": "--editable --exclude-editable --no-deps --upgrade --yes",
    "pytest": "--junitxml --maxfail",
    "docker": "--cpuset-cpus --detach",
    "test binaries": "--gtest --output",
    "opmatrix manage": "--days --deploy",
    "benchmarks": "--copies",
}


def test_every_setting_is_documented():
    source = "".join(
        file.read_text() for package in ("project", "runners") for file in (ROOT / package).rglob("*.py")
    )
    assert set(re.findall(r"OPMATRIX_[A-Z_]+", source)) == set(re.findall(r"OPMATRIX_[A-Z_]+", MANUAL))


def flags_of(command):
    """Returns the command's flags, each with its help text."""
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return {flag: action.help for action in parser._actions for flag in action.option_strings}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_a_help_text(name):
    assert [flag for flag, text in flags_of(COMMANDS[name]).items() if not text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_that_the_manual_names_exists(page):
    ours = {flag for command in COMMANDS.values() for flag in flags_of(command)}
    others = set(" ".join(FLAGS_OF_OTHER_PROGRAMS.values()).split())
    assert set(re.findall(FLAG, page.read_text())) - ours - others == set()


def anchors_of(page):
    """Returns the anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            assert anchor in anchors_of(file), target
