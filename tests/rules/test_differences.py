import re

from hypothesis import given
from hypothesis import strategies as st

from catalog.common.wildcards import matches
from catalog.formats.naming import made_unique
from catalog.rules.branch_state import CaseEvidence
from catalog.rules.differences import differences
from runners.documents import OUTCOMES, Result

states = st.dictionaries(st.sampled_from("abcde"), st.sampled_from(OUTCOMES)).map(
    lambda outcomes: {
        case: CaseEvidence(Result(case=case, op=None, outcome=outcome), "", None)
        for case, outcome in outcomes.items()
    }
)


def passing(state):
    return {case for case, evidence in state.items() if evidence.result.outcome == "pass"}


@given(states, states)
def test_every_lost_pass_is_found_and_swapping_the_sides_mirrors_it(base, head):
    found, mirrored = differences(base, head, is_whole=True), differences(head, base, is_whole=True)
    lost = {
        change.before.result.case for change in (*found.regressions, *found.missing) if change.loses_a_pass
    }
    assert lost == passing(base) - passing(head)
    assert [change[::-1] for change in (*found.fixes, *found.added)] == [
        *mirrored.regressions,
        *mirrored.missing,
    ]


@given(st.text("ab*[", max_size=6), st.text("ab[", max_size=6))
def test_a_star_is_the_only_wildcard(pattern, text):
    assert matches(pattern, text) == bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text))


@given(st.lists(st.sampled_from(["a", "b", "a #2", "a #3"])))
def test_repeated_names_become_unique_and_the_first_of_each_stays(names):
    unique = made_unique(names)
    assert len(set(unique)) == len(names) and all(unique[names.index(name)] == name for name in names)
