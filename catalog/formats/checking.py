"""Turns plain JSON into a typed document, or says which field is at fault and what it may hold."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from runners.common.json_bytes import BadDocument
from runners.documents import FORMAT, MAX_SLUG, SLUG, SLUG_RULE, VERSION_PATTERN

T = TypeVar("T")

CONTROL = re.compile(r"[\x00-\x1f\x7f]")
DOMAIN = re.compile(r"\w[\w.:+-]{0,199}")
DOMAIN_RULE = "use letters, digits and . : + - _, as in com.acme."
_PROSE_FIELDS = ("note", "description")


def check_format(number: object) -> None:
    if type(number) is int and number > FORMAT:
        raise BadDocument("format", f"{number} is newer than this server, which reads {FORMAT}. Upgrade it.")
    if type(number) is not int or number != FORMAT:
        raise BadDocument("format", f"must be the number {FORMAT}.")


def check_domain(place: str, name: str) -> None:
    if not DOMAIN.fullmatch(name):
        raise BadDocument(place, DOMAIN_RULE)


def check_slug(place: str, slug: str) -> None:
    if not SLUG.fullmatch(slug):
        raise BadDocument(place, f"{SLUG_RULE}.")


def slug_from(*names: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"\((tm|r)\)", " ", " ".join(names).lower()))
    return "-".join(words)[:MAX_SLUG]


def check_unique(names: Iterable[tuple[str, str]]) -> None:
    """Takes places, each with the name that stands there."""
    first_seen: dict[str, str] = {}
    for place, name in names:
        if (first := first_seen.setdefault(name, place)) != place:
            raise BadDocument(place, f"{name!r} is named twice; {first} has it too.")


def typed(document: Any, kind: type[T], *, from_text: bool = False) -> T:
    try:
        return msgspec.convert(document, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        raise _misfit(str(error), kind) from error


def typed_and_printable(document: Any, kind: type[T], *, from_text: bool = False) -> T:
    """Names end up in addresses, commands and PostgreSQL, none of which takes control characters."""
    found = typed(document, kind, from_text=from_text)
    for place, text in _texts("", msgspec.to_builtins(found)):
        if "\0" in text if place.endswith(_PROSE_FIELDS) else CONTROL.search(text):
            raise BadDocument(place, "holds a control character, such as a line break.")
    return found


def fingerprint(document: Any) -> str:
    """The same for the same content, whatever the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(document, order="sorted")).hexdigest()[:32]


def _texts(place: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _texts(f"{place}[{index}]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield place, key
            yield from _texts(f"{place}.{key}".lstrip("."), item)


def _misfit(message: str, kind: type) -> BadDocument:
    """From msgspec's "Invalid enum value 'ok' - at `$.results[3].outcome`"."""
    placed = re.fullmatch(r"(.*) - at (?:`key` in )?`\$\.?(.*)`", message, re.DOTALL)
    problem, place = placed.groups() if placed else (message, "")
    wanted = _types_at(place, kind)
    if named := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", problem, re.DOTALL):
        place = f"{place}.{named[2][:100]}".lstrip(".")
        if named[1] == "missing required":
            return BadDocument(place, "required, but missing.")
        fields = (field.encode_name for each in wanted for field in getattr(each, "fields", ()))
        return BadDocument(place, f"not a field here. Use one of: {', '.join(fields)}.")
    if any(getattr(each, "pattern", None) == VERSION_PATTERN for each in wanted):
        return BadDocument(place, 'not a version. Write numbers with dots between, in quotes, as in "1.10".')
    choices = [value for each in wanted if isinstance(each, inspect.LiteralType) for value in each.values]
    if choices and inspect.BoolType() in wanted:
        choices = ["true", "false", *(f'"{choice}"' for choice in choices)]
    advice = f" Use one of: {', '.join(map(str, choices))}." if choices else ""
    return BadDocument(place or "body", f"{problem[:200]}.{advice}")


def _types_at(place: str, kind: type) -> list[inspect.Type]:
    def members(info: inspect.Type) -> list[inspect.Type]:
        return list(info.types) if isinstance(info, inspect.UnionType) else [info]

    def inside(info: inspect.Type, step: str) -> list[inspect.Type]:
        if step.startswith("["):
            return [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
        return [field.type for field in getattr(info, "fields", ()) if field.encode_name == step]

    found = members(inspect.type_info(kind))
    for step in re.findall(r"\w+|\[.*?\]", place):
        found = [member for info in found for inner in inside(info, step) for member in members(inner)]
    return found


def some(items: Collection[object], shown: int = 10) -> str:
    """The first few, as in "a, b and 3 more"."""
    texts = list(map(str, items))
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")
