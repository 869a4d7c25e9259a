"""Says in words how backends' timings compare."""

from catalog.rules.speed import BackendTiming, are_alike


def ratio_in_words(ratio: float) -> str:
    """Words a ratio of times without a fraction, whose digits would run out: 0.002 is 500 times faster."""
    factor = max(ratio, 1 / ratio)
    if round(factor, 1) == 1:
        return "the same"
    number = f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"
    return f"{number}× {'faster' if ratio < 1 else 'slower'}"


def ranking(timings: list[BackendTiming]) -> str:
    """Says which backend is the fastest at one case."""
    sound = sorted(
        (timing for timing in timings if not timing.is_noisy and timing.spread.median),
        key=lambda timing: timing.spread.median,
    )
    unsound = [timing.name for timing in timings if timing not in sound]
    doubt = f"Too noisy to compare: {', '.join(unsound)}." if unsound else ""
    if len(sound) < 2:
        return doubt
    fastest, *others = sound
    level = [timing.name for timing in others if are_alike(fastest.spread, timing.spread)]
    behind = [
        f"{timing.name} is {ratio_in_words(timing.spread.median / fastest.spread.median)}"
        for timing in others
        if timing.name not in level
    ]
    if level:
        lead = f"{' and '.join([fastest.name, *level])} are about as fast"
    else:
        lead = f"{fastest.name} is {'faster' if len(sound) == 2 else 'fastest'}"
    return f"{'; '.join([lead, *behind])}. {doubt}".strip()
