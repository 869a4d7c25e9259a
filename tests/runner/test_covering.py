"""Choices, the planning of pairs, and the walk toward the smallest failure, on spaces made for the test."""

from dataclasses import dataclass
from itertools import combinations, product

import pytest

from runners.cases.case import Verdict
from runners.cases.choices import Picker, random_picker, simpler_points
from runners.cases.covering import Coverage
from runners.cases.shrinking import Shrunk, Step, shrink

OPTIONS = {"mode": "abcd", "axis": range(5), "flag": (False, True), "pads": range(3), "group": range(3)}


def space(picker):
    point = {name: picker.choice(name, options) for name, options in OPTIONS.items()}
    if point["mode"] == "d":
        point["coefficient"] = picker.choice("coefficient", "xyz")
    point["size"] = picker.choice("size", range(1, 12), "free")
    point["empty"] = picker.choice("empty", (False, True), "rare")
    point["values"] = picker.choice("values", ("plain", "NaN", "ties"), "rare")
    return None if (point["axis"], point["group"]) == (4, 2) else point


def make(picker):
    point = space(picker)
    return lambda: point


def is_plain(point):
    return not point["empty"] and point["values"] == "plain"


def pairs_in(points):
    return {frozenset(pair) for point in points for pair in combinations(point.items(), 2)}


@pytest.fixture(scope="module", params=["one", "two", "three"])
def planned(request):
    return list(Coverage(request.param).cases(make, least=2, most=500))


def test_every_legal_pair_is_met_where_no_rare_option_hides_it(planned):
    wanted = {
        frozenset({(first, left), (second, right)})
        for first, second in combinations(OPTIONS, 2)
        for left, right in product(OPTIONS[first], OPTIONS[second])
    }
    assert wanted - pairs_in(filter(is_plain, planned)) == {frozenset({("axis", 4), ("group", 2)})}
    assert {point["size"] for point in planned if is_plain(point)} == set(range(1, 12))
    assert len(planned) < 90  # of 23,000 points


def test_a_choice_that_another_brings_is_paired_too(planned):
    met = {
        (point["coefficient"], point["axis"])
        for point in planned
        if is_plain(point) and "coefficient" in point
    }
    assert met == set(product("xyz", range(5)))


def test_each_rare_option_meets_every_attribute_and_no_other_rare_one(planned):
    for rare in (("empty", True), ("values", "NaN"), ("values", "ties")):
        assert {point["mode"] for point in planned if rare in point.items()} == set("abcd")
    assert not any(point["empty"] and point["values"] != "plain" for point in planned)


def test_another_type_repeats_each_option_and_not_each_pair():
    first = Coverage("float32")
    count = len(list(first.cases(make, least=2, most=500)))
    again = list(first.again("int8", ["values"]).cases(make, least=2, most=500))
    assert {point["axis"] for point in again} == set(range(5))
    assert {point["values"] for point in again} == {"plain", "NaN", "ties"}
    assert len(again) < count / 4


def test_a_space_without_a_legal_point_ends():
    assert list(Coverage("none").cases(lambda picker: None, least=5, most=9)) == []


@dataclass
class Toy:
    picker: Picker

    def __post_init__(self):
        self.point = space(self.picker)

    def steps(self):
        simpler = simpler_points(list(self.picker.choices.values()))
        return [Step(name, lambda point=point: legal(Toy(Picker("", point)))) for name, point in simpler]


def legal(toy):
    return toy if toy.point else None


def failing_toys(fails, count):
    toys = (Toy(random_picker(str(seed))) for seed in range(400))
    return [toy for toy in toys if toy.point and fails(toy.point)][:count]


def test_shrinking_leaves_only_what_the_failure_needs():
    def fails(point):
        return point["mode"] == "c" and point["pads"] > 0 and point["size"] >= 7

    def judge(toy):
        return Verdict("fail" if fails(toy.point) else "pass")

    smallest = {"mode": "c", "pads": 1, "size": 7, "axis": 0, "flag": False, "group": 0}
    toys = failing_toys(fails, 10)
    assert len(toys) == 10
    for toy in toys:
        shrunk = shrink(Shrunk(toy, Verdict("fail")), judge, lambda verdict: verdict.outcome == "fail")
        assert shrunk.smallest.point == smallest | {"empty": False, "values": "plain"}


def test_a_hang_is_tried_only_a_few_times():
    tries = []

    def judge(toy):
        tries.append(toy)
        return Verdict("timeout")

    (toy,) = failing_toys(lambda point: point["size"] > 9 and point["axis"] and point["pads"], 1)
    shrink(Shrunk(toy, Verdict("timeout")), judge, lambda verdict: False)
    assert len(tries) == 3
