"""What a watched model may be called. The client and the server hold a name to the same rule."""

MAX_WATCHED_NAME = 200


def watched_name_problem(name: str) -> str | None:
    """Returns why the name cannot be part of an address, or None if it can."""
    if not 0 < len(name) <= MAX_WATCHED_NAME:
        return f"use 1 to {MAX_WATCHED_NAME} characters."
    if not name.isprintable():
        return "holds a control character, such as a line break."
    if name != name.strip():
        return "begins or ends with a space."
    # Browsers and proxies would rewrite an address with such a part.
    if any(part in ("", ".", "..") for part in name.split("/")):
        return 'neither it nor a part between slashes may be empty, "." or "..".'
    return None
