"""The stored form of a watched model: its needs as JSON, with none of the model's own names.

Every later release must read it. So `Structure` and `Need` may gain fields with defaults, and lose fields.
Any other change takes a new format, and a reader for the old one.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

from runners.model_check.documents import Structure

_FAULT_WITHOUT_NAMES = "`opmatrix check MODEL` says why."


class _Document(msgspec.Struct):
    format: Literal[1]
    structure: Structure


def stored_needs(structure: Structure) -> str:
    """Returns the JSON to store.

    It leaves out the nodes' names, and ONNX's complaint, which quotes those of nodes and tensors.
    """
    nameless = replace(
        structure,
        needs=[replace(need, example="") for need in structure.needs],
        fault=_FAULT_WITHOUT_NAMES if structure.fault else "",
    )
    return msgspec.json.encode(_Document(1, nameless)).decode()


def read_stored_needs(text: str) -> Structure | None:
    """Returns the structure, or None if it is damaged or in the format of a later release."""
    try:
        return msgspec.json.decode(text, type=_Document).structure
    except msgspec.DecodeError:
        return None
