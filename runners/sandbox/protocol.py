"""The messages between a sandbox and its child: a Setup, its answer, then a Verdict for each Case."""

from msgspec import Struct

from runners.backends.devices import Device
from runners.documents import Declaration


class Setup(Struct, frozen=True):
    backend: str
    options: dict[str, str]
    suite: str
    declare: bool = False
    threads: int | None = None


class Ready(Struct, frozen=True, tag=True):
    version: str
    device: Device
    options: dict[str, str]
    libraries: dict[str, str]
    declaration: Declaration | None = None


class NotReady(Struct, frozen=True, tag=True):
    cause: str
