"""What differs between two domain documents, in lines that a person can review."""

import json
from collections.abc import Iterator
from typing import Any

from catalog.formats.domain import DomainDocument, as_json

_LONGEST_VALUE = 200


def changes_between(before: DomainDocument, after: DomainDocument) -> list[str]:
    old, new = _items(before), _items(after)
    lines = [f"add {label}" for label in new if label not in old]
    lines += [f"{'retire' if each.startswith('op ') else 'remove'} {each}" for each in old if each not in new]
    for label in filter(old.__contains__, new):
        lines += (f"change {label}: {change}" for change in _differences("", old[label], new[label]))
    if not lines and before != after:
        lines.append("reorder the document")
    return lines


def _items(document: DomainDocument) -> dict[str, Any]:
    plain = as_json(document)
    return {
        **{f"capability {each['name']}": each for each in plain["capabilities"]},
        **{f"floor {each['name']} {each['version']}": each for each in plain["floors"]},
        **{f"the needs of type {name}": each for name, each in plain["type_capabilities"].items()},
        **{f"the extensions of version {n}": each for n, each in plain.get("version_extensions", {}).items()},
        **{f"op {each['name']}": each for each in plain["ops"]},
    }


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(f"{place}.{key}".lstrip("."), old.get(key), new.get(key))
    elif old != new:
        was, becomes = (json.dumps(each, ensure_ascii=False)[:_LONGEST_VALUE] for each in (old, new))
        yield f"{place} {was} → {becomes}".lstrip()
