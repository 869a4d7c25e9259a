"""A worker's own file. It alone says which modules and commands the worker may run."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from runners.documents import SLUG, Label, Name
from runners.errors import CannotDo

_Slug = Annotated[str, Meta(pattern=rf"\A{SLUG.pattern}\Z")]
_Words = Annotated[list[str], Meta(min_length=1)]
OUT = "{out}"
REPORT = "report"


class BackendEntry(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    options: dict[str, str] = {}
    slug: _Slug | None = None


class CommandEntry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    backend: _Slug
    suite: Name
    run: _Words
    format: Name
    folder: str = "."  # from the file's own
    device: Annotated[str, Meta(pattern=r"\A[\w.-]{1,100}\Z")] = "cpu"
    version: Label = ""
    version_command: _Words | None = None
    exit_codes: tuple[int, ...] = (0, 1)  # a test runner exits 1 when a test fails
    parameters: dict[str, str | int | bool | list[str]] = {}


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    backend: list[BackendEntry] = []
    command: list[CommandEntry] = []


def read_config(file: Path) -> Config:
    try:
        config = msgspec.toml.decode(file.read_text("utf-8-sig"), type=Config)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CannotDo(f"{file}: {error}") from error
    commands = [
        msgspec.structs.replace(each, folder=str(file.absolute().parent / Path(each.folder).expanduser()))
        for each in config.command
    ]
    return Config(config.backend, commands)
