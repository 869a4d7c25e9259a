"""What differs between two domain documents, in lines that a person can review."""

import json
from collections.abc import Iterator
from typing import Any

from catalog.formats.domain import DomainDocument, as_json

_LONGEST_VALUE = 200


def changes_between(before: DomainDocument, after: DomainDocument) -> list[str]:
    old, new = _parts(before), _parts(after)
    lines = [f"add {label}" for label in new if label not in old]
    for label in old:
        if label not in new:
            verb = "retire" if label.startswith("op ") else "remove"
            lines.append(f"{verb} {label}")
    for label in new:
        if label in old:
            lines += (f"change {label}: {change}" for change in _differences("", old[label], new[label]))
    if not lines and before != after:
        lines.append("reorder the document")
    return lines


def _parts(document: DomainDocument) -> dict[str, Any]:
    """Returns the document's parts as plain JSON, each under the words that name it."""
    plain = as_json(document)
    parts = {f"capability {capability['name']}": capability for capability in plain["capabilities"]}
    for floor in plain["floors"]:
        parts[f"floor {floor['name']} {floor['version']}"] = floor
    for dtype, needs in plain["type_capabilities"].items():
        parts[f"the needs of type {dtype}"] = needs
    for version, extensions in plain.get("version_extensions", {}).items():
        parts[f"the extensions of version {version}"] = extensions
    for op in plain["ops"]:
        parts[f"op {op['name']}"] = op
    return parts


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(f"{place}.{key}".lstrip("."), old.get(key), new.get(key))
    elif old != new:
        was, becomes = (json.dumps(value, ensure_ascii=False)[:_LONGEST_VALUE] for value in (old, new))
        yield f"{place} {was} → {becomes}".lstrip()
