"""Records what a release promises: `python -m tests.released.snapshot FOLDER`, beside its three documents."""

import argparse
import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from project.cli import COMMANDS
from tests.live.server import Server
from tests.support import opmatrix

ROUTES = (
    "matrix/?domain=com.acme",
    "domains/com.acme/",
    "backends/acme/declaration/",
    "backends/acme/floor/?floor=core",
    "runs/",
    "runs/1/report/",
    "runs/2/diff/",
    "findings/",
    "known-issues/",
    "jobs/",
    "timings/",
)


def options():
    found = {}
    for name, command in COMMANDS.items():
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        found[name] = {
            (action.option_strings or [action.dest])[-1]: {
                "takes_a_value": action.nargs != 0,
                "choices": list(action.choices or ()),
                "required": action.required,
            }
            for action in parser._actions
        }
    return found


def send_documents(server, folder):
    def read(name):
        return json.loads((folder / f"{name}.json").read_text())

    first = read("report")
    later = first | {"key": "build-2", "revision": "0a1b2c3", "started_at": "2024-12-02T10:00:00Z"}
    later["results"] = [result | {"outcome": "pass"} for result in first["results"]]
    for method, route, document in (
        ("PUT", "domains/com.acme/", read("domain")),
        ("PUT", "backends/acme/declaration/", read("declaration")),
        ("POST", "runs/", first),
        ("POST", "runs/", later),
        ("POST", "known-issues/", {"op": "warp::scan", "note": "Known."}),
        ("POST", "jobs/", {"backend": "reference"}),
    ):
        server.http.request(method, route, json=document).raise_for_status()


def answers(server):
    return {
        route: json.loads(server.http.get(route).raise_for_status().text.replace(server.url, ""))
        for route in ROUTES
    }


def main(folder):
    with tempfile.TemporaryDirectory() as home:
        with Server(Path(home), command="web") as server:
            server.authorise()
            send_documents(server, folder)
            recorded = {"answers": answers(server), "openapi": server.get("schema/"), "options": options()}
        with closing(sqlite3.connect(f"{home}/opmatrix.sqlite3", isolation_level=None)) as database:
            # ONNX's text is most of the file, and every start loads it again.
            database.executescript("UPDATE catalog_opversion SET documentation = ''; VACUUM")
        (folder / "opmatrix.sqlite3.gz").write_bytes(
            gzip.compress(Path(home, "opmatrix.sqlite3").read_bytes())
        )
        opmatrix("backup", folder.absolute() / "backup.gz", OPMATRIX_HOME=home).check_returncode()
    for name, content in recorded.items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
