import pytest

from catalog.rules.speed import BackendTiming
from catalog.wording.speed import ranking, ratio_in_words
from runners.contracts.costs import Spread


def timing(name, median, is_noisy=False):
    return BackendTiming(name, Spread(0.99 * median, median, 1.01 * median), is_noisy)


@pytest.mark.parametrize(
    ("ratio", "words"),
    [(0.002, "500× faster"), (0.5, "2.0× faster"), (1.01, "the same"), (12.3, "12× slower")],
)
def test_a_ratio_is_never_a_fraction(ratio, words):
    assert ratio_in_words(ratio) == words


@pytest.mark.parametrize(
    ("timings", "sentence"),
    [
        ([timing("a", 3), timing("b", 1)], "b is faster; a is 3.0× slower."),
        ([timing("a", 1.03), timing("b", 1), timing("c", 2)], "b and a are about as fast; c is 2.0× slower."),
        ([timing("a", 3), timing("b", 1, is_noisy=True)], "Too noisy to compare: b."),
    ],
)
def test_a_backend_is_faster_only_beyond_the_noise(timings, sentence):
    assert ranking(timings) == sentence
