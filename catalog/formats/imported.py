"""What a format's reader is given besides the file, and what it makes of the file."""

from dataclasses import dataclass, field

from catalog.formats.declaration import ReceivedDeclaration
from catalog.formats.domain import DomainDocument


@dataclass(frozen=True)
class ImportOptions:
    backend: str | None = None
    domain: str | None = None
    version: str | None = None  # of the backend


@dataclass(frozen=True)
class Imported:
    domains: dict[str, DomainDocument] = field(default_factory=dict)
    declarations: dict[str, ReceivedDeclaration] = field(default_factory=dict)  # by slug
    counts: dict[str, int] = field(default_factory=dict)
