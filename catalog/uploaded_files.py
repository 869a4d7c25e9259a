"""The files of a form, for the upload page and the import route alike."""

from typing import Any

from django.utils.datastructures import MultiValueDict

from runners.common.json_bytes import MAX_BYTES, BadDocument, TooLarge, unzipped


def named_contents(files: "MultiValueDict[str, Any]") -> list[tuple[str, bytes]]:
    """Returns each file's name and unzipped content.

    The limit is on all of them together, and Django's own does not apply to files.
    """
    uploaded = [file for _, of_field in files.lists() for file in of_field]
    found = []
    size = 0
    for file in uploaded:
        try:
            content = unzipped(file.read(MAX_BYTES + 1))
        except BadDocument as problem:
            raise problem.within(file.name) from None
        size += len(content)
        if size > MAX_BYTES:
            raise TooLarge
        found.append((file.name, content))
    if not found:
        raise BadDocument("file", "none was sent.")
    return found
