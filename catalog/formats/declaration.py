"""A backend's declaration: checks one that arrives, and reads those that were stored."""

import gzip
from dataclasses import dataclass
from typing import Any

import msgspec

from catalog.formats.checking import check_domain, check_format, typed_and_printable
from runners.common.json_bytes import BadDocument
from runners.documents import Declaration


@dataclass(frozen=True)
class ReceivedDeclaration:
    """A declaration that has been checked."""

    declaration: Declaration
    compressed: bytes  # as it was sent


def read_declaration(sent: dict[str, Any]) -> ReceivedDeclaration:
    """Checks a declaration that was sent, or raises BadDocument."""
    check_format(sent.get("format"))
    of_an_answer = ("warnings", "stored")  # a PUT's own answer may be sent again
    document = {key: value for key, value in sent.items() if key not in of_an_answer}
    declaration = typed_and_printable(document, Declaration)
    for domain in declaration.target.versions:
        check_domain("target.versions", domain)
    if both := set(declaration.target.capabilities) & set(declaration.target.lacks):
        raise BadDocument("target.lacks", f"{min(both)!r} is among its capabilities too.")
    atomic = [index for index, opset in enumerate(declaration.opsets) if opset.role == "atomic"]
    if len(atomic) > 1:
        problem = f'only one opset may be atomic, and opsets[{atomic[0]}] is. Use "extension".'
        raise BadDocument(f"opsets[{atomic[1]}].role", problem)
    for index, opset in enumerate(declaration.opsets):
        check_domain(f"opsets[{index}].domain", opset.domain)
        for position, entry in enumerate(opset.entries()):
            first, last = entry.versions or (None, None)
            if first is not None and last is not None and first > last:
                problem = f"{first} is after {last}. Write [first, last], with null for an open end."
                raise BadDocument(f"opsets[{index}].ops[{position}].versions", problem)
    return ReceivedDeclaration(declaration, gzip.compress(msgspec.json.encode(document), mtime=0))


def stored_document(compressed: bytes) -> dict[str, Any]:
    return msgspec.json.decode(gzip.decompress(compressed), type=dict[str, Any])


def stored_declaration(compressed: bytes) -> Declaration:
    """Decodes a stored declaration.

    Every declaration ever accepted must pass here, so its type may be loosened and never tightened.
    """
    return msgspec.json.decode(gzip.decompress(compressed), type=Declaration)
