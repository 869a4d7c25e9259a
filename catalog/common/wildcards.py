"""Matches names against patterns with `*`, as tokens, known issues and queries have them."""


def matches(pattern: str, text: str) -> bool:
    """True if the text fits the pattern, in which `*` is any text.

    Every other character stands for itself, since case names are full of brackets and question marks.
    """
    if "*" not in pattern:
        return text == pattern
    first, *middle, last = pattern.split("*")
    position = len(first)
    for part in middle:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)
