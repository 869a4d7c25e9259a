"""Read a backend's own declaration, where it has one."""

import argparse
import os
from pathlib import Path

import msgspec

from runners.ci import fields_from_ci
from runners.commands import flags
from runners.commands.sending import connect, send_declaration
from runners.common.terminal import say
from runners.measuring.probing import read_own_declaration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("backend", help="a name from the backends command, or kernels:MODULE:NAME")
    parser.add_argument("--name", type=flags.slug, metavar="SLUG", help="the column; default: the backend")
    parser.add_argument(
        "--option", type=flags.option, action="append", default=[], metavar="K=V", help="as for run"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output, unless uploading")
    parser.add_argument("--upload", action="store_true", help="send it to OPMATRIX_URL")
    flags.add_branch_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    client = connect() if arguments.upload else None
    slug, declaration = read_own_declaration(arguments.backend, dict(arguments.option))
    document = msgspec.json.format(msgspec.json.encode(declaration), indent=1)
    if arguments.out:
        arguments.out.write_bytes(document)
        say(f"Declaration written to {arguments.out}")
    elif not client:
        say(document.decode())
    if client:
        given = {name: value for name in ("branch", "base_branch") if (value := getattr(arguments, name))}
        fields = fields_from_ci(os.environ) | given
        send_declaration(client, arguments.name or slug, document, fields)
