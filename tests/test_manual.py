import argparse
import re

import pytest

from project.cli import COMMANDS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
MANUAL = "".join(page.read_text() for page in PAGES)


def test_every_setting_is_documented():
    source = "".join(
        file.read_text() for package in ("project", "runners") for file in (ROOT / package).rglob("*.py")
    )
    assert set(re.findall(r"OPMATRIX_[A-Z_]+", source)) == set(re.findall(r"OPMATRIX_[A-Z_]+", MANUAL))


@pytest.mark.parametrize("command", COMMANDS.values(), ids=lambda each: each.__name__)
def test_every_flag_is_documented(command):
    parser = argparse.ArgumentParser(add_help=False)
    command.add_arguments(parser)
    assert [flag for flag in re.findall(r"--[a-z-]+", parser.format_usage()) if flag not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            assert anchor in [
                each.lower().replace(" ", "-") for each in re.findall(r"^#+ (.*)", file.read_text(), re.M)
            ]
