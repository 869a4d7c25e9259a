"""Writes measurements with their units."""


def duration(seconds: float) -> str:
    """Returns the time in the largest unit that fits, such as "1.5 ms"."""
    for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}"
    return f"{seconds / 1e-9:.4g} ns"
