"""From the bytes of a file or a request to a JSON object, within a size limit."""

import gzip
import io
import json
import zlib
from itertools import accumulate
from typing import Any

import msgspec

MAX_BYTES = 128 * 2**20
MAX_NESTING = 64
MAX_CONTAINERS = 3_000_000  # objects and lists. Each takes up to 80 times its bytes once it is decoded
MAX_VALUES = 15_000_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STEPS = {**dict.fromkeys(b"[{", 1), **dict.fromkeys(b"]}", -1)}
_GZIP_MAGIC = b"\x1f\x8b"


class BadDocument(Exception):
    """A document cannot be read. `place` names the field or line at fault."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}")
        self.place = place
        self.problem = problem

    def within(self, file: str) -> "BadDocument":
        """Returns the same error with the file's name before its place. A subclass stays as it is."""
        if file and type(self) is BadDocument:
            return BadDocument(f"{file}: {self.place}", self.problem)
        return self


class TooLarge(BadDocument):
    """A document is past the size limit."""

    def __init__(self, remedy: str = "Send it in shards.") -> None:
        super().__init__("body", f"more than the limit of {MAX_BYTES // 2**20} MiB. {remedy}")


def unzipped(data: bytes) -> bytes:
    """Decompresses the data if it is gzipped. Raises TooLarge past the size limit."""
    if data.startswith(_GZIP_MAGIC):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BadDocument("body", f"broken gzip data ({error}).") from error
    if len(data) > MAX_BYTES:
        raise TooLarge
    return data


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadDocument(f"line {line}", "not UTF-8. Save the file in that encoding.") from error


def parse_json(data: bytes) -> dict[str, Any]:
    text = text_of(data)
    if not text or text.isspace():
        raise BadDocument("body", "empty, where a JSON object was expected.")
    _check_shape(data)
    try:
        document = msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise _syntax_error(text, f"{error}.") from error
    if not isinstance(document, dict):
        raise BadDocument("body", "not a JSON object.")
    return document


def _check_shape(data: bytes) -> None:
    """Refuses a document that is too deep or has too many values.

    It counts the punctuation outside strings, before anything is built.
    """
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    too_many = BadDocument(
        "body", f"more than the limit of {MAX_CONTAINERS:,} objects and lists, or {MAX_VALUES:,} values."
    )
    if marks.count(b'"') > MAX_VALUES:
        raise too_many
    outside = b"".join(marks.split(b'"')[::2])
    brackets = outside.replace(b",", b"")
    if len(brackets) > 2 * MAX_CONTAINERS or len(outside) - len(brackets) > MAX_VALUES:
        raise too_many
    if max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > MAX_NESTING:
        raise BadDocument("body", f"nested too deeply: the limit is {MAX_NESTING} levels.")


def _syntax_error(text: str, problem: str) -> BadDocument:
    """Returns the error for text that is no JSON, with its line and column.

    msgspec gives a byte offset at best; the standard parser knows the line.
    """

    def refuse(word: str) -> None:
        raise BadDocument("body", f"holds {word}, which JSON does not have. Write null, or leave it out.")

    try:
        json.loads(text, parse_constant=refuse)
    except json.JSONDecodeError as error:
        return BadDocument(f"line {error.lineno}, column {error.colno}", problem)
    except ValueError:
        pass
    return BadDocument("body", problem)
