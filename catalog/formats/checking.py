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
    """Refuses a name that stands in two places. It takes places, each with the name that stands there."""
    first_seen: dict[str, str] = {}
    for place, name in names:
        first = first_seen.setdefault(name, place)
        if first != place:
            raise BadDocument(place, f"{name!r} is named twice; {first} has it too.")


def typed(document: Any, kind: type[T], *, from_text: bool = False) -> T:
    """Converts plain JSON to the type, or raises BadDocument. With `from_text`, a number may be a string."""
    try:
        return msgspec.convert(document, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        raise _misfit(str(error), kind) from error


def typed_and_printable(document: Any, kind: type[T], *, from_text: bool = False) -> T:
    """Like `typed`, and also refuses control characters.

    Prose may have all but NUL. Names end up in addresses, commands and PostgreSQL, none of which takes
    control characters.
    """
    found = typed(document, kind, from_text=from_text)
    for place, text in _texts("", msgspec.to_builtins(found)):
        is_prose = place.endswith(_PROSE_FIELDS)
        if "\0" in text or (not is_prose and CONTROL.search(text)):
            raise BadDocument(place, "holds a control character, such as a line break.")
    return found


def fingerprint(document: Any) -> str:
    """Returns a hash that is the same for the same content, whatever the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(document, order="sorted")).hexdigest()[:32]


def _texts(place: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yields every string in plain JSON, keys too, each with its place."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            yield from _texts(f"{place}[{index}]", member)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield place, key
            yield from _texts(f"{place}.{key}".lstrip("."), member)


def _misfit(message: str, kind: type) -> BadDocument:
    """Rewords one of msgspec's messages, such as "Invalid enum value 'ok' - at `$.results[3].outcome`"."""
    placed = re.fullmatch(r"(.*) - at (?:`key` in )?`\$\.?(.*)`", message, re.DOTALL)
    problem, place = placed.groups() if placed else (message, "")
    wanted = _types_at(place, kind)
    if named := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", problem, re.DOTALL):
        place = f"{place}.{named[2][:100]}".lstrip(".")
        if named[1] == "missing required":
            return BadDocument(place, "required, but missing.")
        fields = (field.encode_name for info in wanted for field in getattr(info, "fields", ()))
        return BadDocument(place, f"not a field here. Use one of: {', '.join(fields)}.")
    if any(getattr(info, "pattern", None) == VERSION_PATTERN for info in wanted):
        return BadDocument(place, 'not a version. Write numbers with dots between, in quotes, as in "1.10".')
    literals = [info for info in wanted if isinstance(info, inspect.LiteralType)]
    choices = [value for literal in literals for value in literal.values]
    if choices and inspect.BoolType() in wanted:
        choices = ["true", "false", *(f'"{choice}"' for choice in choices)]
    advice = f" Use one of: {', '.join(map(str, choices))}." if choices else ""
    return BadDocument(place or "body", f"{problem[:200]}.{advice}")


def _types_at(place: str, kind: type) -> list[inspect.Type]:
    """Returns the types that are allowed at a place such as `results[3].outcome`."""

    def members(info: inspect.Type) -> list[inspect.Type]:
        return list(info.types) if isinstance(info, inspect.UnionType) else [info]

    def inside(info: inspect.Type, step: str) -> list[inspect.Type]:
        if step.startswith("["):
            return [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
        return [field.type for field in getattr(info, "fields", ()) if field.encode_name == step]

    found = members(inspect.type_info(kind))
    for step in re.findall(r"\w+|\[.*?\]", place):
        inner_types = [inner for info in found for inner in inside(info, step)]
        found = [member for inner in inner_types for member in members(inner)]
    return found


def some(items: Collection[object], shown: int = 10) -> str:
    """Lists the first few, as in "a, b and 3 more"."""
    texts = list(map(str, items))
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")
