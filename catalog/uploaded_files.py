"""The files of a form, for the upload page and the import route alike."""

from typing import Any

from django.utils.datastructures import MultiValueDict

from runners.common.json_bytes import MAX_BYTES, BadDocument, TooLarge, unzipped


def named_contents(files: "MultiValueDict[str, Any]") -> list[tuple[str, bytes]]:
    """The limit is on all of them together, and Django's own does not apply to files."""
    found, size = [], 0
    for file in (each for _, listed in files.lists() for each in listed):
        try:
            content = unzipped(file.read(MAX_BYTES + 1))
        except BadDocument as problem:
            raise problem.within(file.name) from None
        if (size := size + len(content)) > MAX_BYTES:
            raise TooLarge
        found.append((file.name, content))
    if not found:
        raise BadDocument("file", "none was sent.")
    return found
