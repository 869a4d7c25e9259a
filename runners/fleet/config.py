"""Reads a worker's own TOML file, which alone says which modules and commands the worker may run."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from runners.documents import SLUG, Label, Name
from runners.errors import CannotDo

_Slug = Annotated[str, Meta(pattern=rf"\A{SLUG.pattern}\Z")]
_Words = Annotated[list[str], Meta(min_length=1)]
OUT = "{out}"  # in a command line, the file to which it must write its results
REPORT = "report"  # the format that needs no importer


class BackendEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """A `[[backend]]` table: a backend that the runner measures itself."""

    name: str
    options: dict[str, str] = {}
    slug: _Slug | None = None


class CommandEntry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A `[[command]]` table: a command line that gives one suite's results for a backend."""

    backend: _Slug
    suite: Name
    run: _Words
    format: Name
    folder: str = "."  # relative to the folder of the worker's file
    device: Annotated[str, Meta(pattern=r"\A[\w.-]{1,100}\Z")] = "cpu"
    version: Label = ""
    version_command: _Words | None = None
    exit_codes: tuple[int, ...] = (0, 1)  # a test runner exits 1 when a test fails
    parameters: dict[str, str | int | bool | list[str]] = {}


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """The whole of a worker's file."""

    backend: list[BackendEntry] = []
    command: list[CommandEntry] = []


def read_config(file: Path) -> Config:
    """Reads the file, and makes each command's folder absolute."""
    try:
        config = msgspec.toml.decode(file.read_text("utf-8-sig"), type=Config)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CannotDo(f"{file}: {error}") from error
    commands = []
    for entry in config.command:
        folder = file.absolute().parent / Path(entry.folder).expanduser()
        commands.append(msgspec.structs.replace(entry, folder=str(folder)))
    return Config(config.backend, commands)
