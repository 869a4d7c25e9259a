"""What a release stored still opens, and what was written against it still works. Later ones may only add."""

import gzip
import json
from pathlib import Path

import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.live.server import Server
from tests.released.snapshot import answers, options, send_documents
from tests.support import opmatrix

pytestmark = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name
)

PROSE = ("description", "summary", "info", "tags", "title")


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def losses(old, new, place="", ignoring=()):
    """What the old one had, and the new one lacks or has otherwise."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = []
        for key in old:
            if key in ignoring:
                continue
            if key in new:
                found += losses(old[key], new[key], f"{place}/{key}", ignoring)
            else:
                found.append(f"{place}/{key}")
        return found
    if isinstance(old, list) and isinstance(new, list):
        return [
            f"{place}: {entry}" for entry in old if all(losses(entry, other, "", ignoring) for other in new)
        ]
    return [] if old == new else [f"{place}: {old!r} is now {new!r}"]


def test_every_command_and_flag_is_still_there(release):
    old = recorded(release, "options")
    new = options()
    assert losses(old, new) == []
    assert [
        flag for name in old for flag, now in new[name].items() if now["required"] and flag not in old[name]
    ] == []


def test_every_route_and_field_is_still_there(release):
    now = json.loads(json.dumps(SchemaGenerator().get_schema(public=True), default=str))
    assert losses(recorded(release, "openapi"), now, ignoring=PROSE) == []


@pytest.mark.thorough
@pytest.mark.parametrize("kept_as", ["database", "backup", "documents"])
def test_what_was_stored_gives_the_same_answers(release, kept_as, tmp_path):
    if kept_as == "database":
        (tmp_path / "opmatrix.sqlite3").write_bytes(
            gzip.decompress((release / "opmatrix.sqlite3.gz").read_bytes())
        )
        opmatrix("token", "migrates", "--scope=edit", OPMATRIX_HOME=tmp_path).check_returncode()
        opmatrix("manage", "rebuild", OPMATRIX_HOME=tmp_path).check_returncode()
    elif kept_as == "backup":
        opmatrix("restore", release / "backup.gz", OPMATRIX_HOME=tmp_path).check_returncode()
    with Server(tmp_path, command="web") as server:
        if kept_as == "documents":
            server.authorise()
            send_documents(server, release)
        times = ("created_at",) if kept_as == "documents" else ()
        assert losses(recorded(release, "answers"), answers(server), ignoring=times) == []
