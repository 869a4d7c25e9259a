from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.rules.cells import measured_state
from catalog.rules.versions import speaks_for_opset, version_in_force
from runners.documents import FAILURES, OUTCOMES

outcomes = st.lists(st.sampled_from(OUTCOMES), max_size=6)


@pytest.mark.parametrize(
    ("found", "state"),
    [
        ("", "untested"),
        ("skipped", "untested"),
        ("pass skipped", "full"),
        ("pass unsupported", "partial"),
        ("pass fallback", "partial"),
        ("unsupported fallback", "none"),
    ],
)
def test_the_state_of_a_cell(found, state):
    assert measured_state(Counter(found.split())) == state


@given(outcomes, st.sampled_from(FAILURES))
def test_one_failure_makes_a_cell_failing(others, failure):
    assert measured_state(Counter([*others, failure])) == "failing"


@given(outcomes)
def test_a_skipped_case_changes_nothing(found):
    assert measured_state(Counter([*found, "skipped"])) == measured_state(Counter(found))


@given(outcomes)
def test_only_passes_make_a_cell_full(found):
    assert (measured_state(Counter(found)) == "full") == (set(found) - {"skipped"} == {"pass"})


@given(st.sets(st.integers(1, 30), min_size=1), st.integers(1, 30))
def test_exactly_the_version_in_force_speaks_for_an_opset(versions, opset):
    speaking = [
        v
        for v in versions
        if speaks_for_opset(opset, list(versions), version=v, declared_opset=v, opset_refused=False)
    ]
    in_force = version_in_force(versions, opset)
    assert speaking == ([] if in_force is None else [in_force])
