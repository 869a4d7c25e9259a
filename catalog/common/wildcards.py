def matches(pattern: str, text: str) -> bool:
    """`*` is any text, and all else is itself: case names are full of brackets and question marks."""
    if "*" not in pattern:
        return text == pattern
    first, *middle, last = pattern.split("*")
    position = len(first)
    for part in middle:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)
