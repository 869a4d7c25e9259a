import pytest

from runners.cases.case import Case, Wanted
from runners.errors import CannotDo
from runners.measuring.batches import HuntedBatches
from runners.suites import explore, fusion


def test_an_error_in_a_hunt_reaches_one_thread_and_leaves_no_case_for_the_next():
    def tries():
        yield Case(name="first", op="Abs")
        raise CannotDo("No more.")

    batches = HuntedBatches(tries(), seconds=600, tried_already=())
    assert [case.name for case in batches.take()] == ["first"]
    with pytest.raises(CannotDo):
        batches.take()
    assert batches.take() == []


@pytest.mark.parametrize("suite", [explore, fusion])
def test_a_hunt_for_an_unknown_op_is_refused_before_its_first_try(suite):
    with pytest.raises(CannotDo, match="has no case for op 'Cnov'"):
        suite.hunt(Wanted(["Cnov"]), 1)
