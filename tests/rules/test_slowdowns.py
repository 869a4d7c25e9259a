import random

from catalog.rules.slowdowns import Point, shifts
from runners.contracts.costs import Spread

CASES = [f"case {number}" for number in range(75)]


def point(median, probe=None):
    return Point(Spread(median * 0.99, median, median * 1.01), probe)


def runs(count, noise):
    """Samples that agree within 1%, whatever the noise from run to run."""
    draw = random.Random(6)
    return [{case: point(draw.lognormvariate(0, noise)) for case in CASES} for _ in range(count)]


def slower(series, head):
    return [shift.case for shift in shifts(series, head)[0] if shift.ratio > 1]


def test_a_steady_host_has_no_false_alarm_and_shows_a_case_that_is_half_as_slow_again():
    history = runs(30, noise=0.03)
    for number in range(10, 30):
        series = history[number - 10 : number]
        head = history[number]
        case = CASES[number]
        assert slower(series, head) == []
        assert slower(series, head | {case: point(head[case].spread.median * 1.5)}) == [case]


def test_the_noise_between_runs_sets_the_bar_and_not_that_within_one():
    history = runs(30, noise=0.3)
    assert [slower(history[number - 10 : number], history[number]) for number in range(10, 30)] == [[]] * 20


def test_a_small_effect_a_short_series_and_a_slowed_host_are_no_slowdown():
    series = [{"a": point(1, probe=1e-5)}] * 3
    assert slower(series, {"a": point(1.5, probe=1e-5)}) == ["a"]
    assert slower(series, {"a": point(1.09, probe=1e-5)}) == []
    assert slower(series, {"a": point(1.5, probe=2e-5)}) == []
    assert shifts(series[:2], {"a": point(9)}) == ([], 0)


def test_an_accepted_slowdown_counts_once():
    assert slower([{"a": point(seconds)} for seconds in (1, 1, 1, 2)], {"a": point(2)}) == []
