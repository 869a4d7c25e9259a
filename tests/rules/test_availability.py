from hypothesis import given
from hypothesis import strategies as st

from catalog.rules.availability import Availability, merge, op_needs, type_needs
from catalog.rules.capabilities import Vocabulary
from catalog.rules.versions import version_key

NAMES = list("abcdef")
versions = st.sampled_from(["1.0", "1.2", "1.9", "1.10", "2"])
some_names = st.lists(st.sampled_from(NAMES), max_size=4, unique=True)
groups = st.lists(st.lists(st.sampled_from(NAMES), min_size=1, max_size=2, unique=True), max_size=2)
availabilities = st.builds(Availability, st.none() | versions, st.none() | versions, groups, groups)
graphs = st.dictionaries(st.sampled_from(NAMES), some_names)
targets = st.tuples(versions, some_names, some_names)


def unmet(ops, vocabulary, *target):
    needs = {f"op{index}": op_needs(op, (), vocabulary) for index, op in enumerate(ops)}
    return merge(needs).unmet(vocabulary.offer(*target))


@given(st.lists(availabilities, max_size=4), graphs, targets)
def test_a_set_is_available_exactly_when_each_of_its_ops_is(ops, implies, target):
    vocabulary = Vocabulary(implies)
    assert bool(unmet(ops, vocabulary, *target)) == any(unmet([op], vocabulary, *target) for op in ops)


@given(availabilities, targets)
def test_a_refusal_lists_every_unmet_need(op, target):
    version, capabilities, extensions = target
    number = tuple(map(int, version.split(".")))
    expected = [
        *{tuple(group) for group in op.capabilities if not set(group) & set(capabilities)},
        *{tuple(group) for group in op.extensions if not set(group) & set(extensions)},
    ]
    expected += (
        [op.min_version] if op.min_version and number < tuple(map(int, op.min_version.split("."))) else []
    )
    expected += (
        [op.max_version] if op.max_version and number > tuple(map(int, op.max_version.split("."))) else []
    )
    refusals = [
        reason for reason in unmet([op], Vocabulary(), *target) if not reason.startswith("No version")
    ]
    assert len(refusals) == len(expected)


@given(availabilities, graphs, targets, some_names)
def test_more_capabilities_never_take_an_op_away(op, implies, target, more):
    version, capabilities, extensions = target
    vocabulary = Vocabulary(implies)
    richer = unmet([op], vocabulary, version, capabilities + more, extensions)
    assert set(richer) <= set(unmet([op], vocabulary, *target))


@given(graphs, some_names)
def test_the_closure_holds_all_that_is_implied_and_no_more(implies, start):
    reached = set(start)
    for _ in NAMES:
        reached |= {implied for name in reached for implied in implies.get(name, ())}
    assert Vocabulary(implies).closure(start) == reached


@given(graphs)
def test_a_cycle_is_found_exactly_when_there_is_one_and_named_in_order(implies):
    vocabulary = Vocabulary(implies)
    cycle = vocabulary.cycle() or []
    assert bool(cycle) == any(name in vocabulary.closure(implied) for name, implied in implies.items())
    assert all(cycle[index + 1] in implies[name] for index, name in enumerate(cycle[:-1]))


def test_versions_compare_as_numbers():
    assert version_key("1.9") < version_key("1.10") < version_key(2) == version_key("2.0")


def test_a_clash_names_both_ops():
    ops = [Availability(min_version="1.10"), Availability(min_version="1.2"), Availability(max_version="1.9")]
    clash, *_ = unmet(ops, Vocabulary(), "1.9", [], [])
    assert clash == "No version has both op0, from 1.10 on, and op2, up to 1.9."


def test_a_version_brings_extensions_and_never_a_capability():
    vocabulary = Vocabulary(version_extensions={"1.3": ["x"]})
    op = Availability(capabilities=[["x"]], extensions=[["x"]])
    assert unmet([op], vocabulary, "1.4", [], []) == ["op0 needs the capability x."]
    assert len(unmet([op], vocabulary, "1.2", [], [])) == 2


def test_a_contract_and_a_type_each_add_groups():
    vocabulary = Vocabulary(type_capabilities={"float16": [("a", "b")]})
    needs = merge(
        {"op": op_needs(Availability(), ["c", "d"], vocabulary), "f16": type_needs("FP16", vocabulary)}
    )
    assert needs.unmet(vocabulary.offer(None, ["b", "c"], [])) == ["op needs the capability d."]


def test_a_capability_that_implies_one_the_device_lacks_brings_nothing():
    vocabulary = Vocabulary({"DotInt8": ["Int8"]})
    assert vocabulary.offer(None, ["DotInt8", "Shader"], [], lacks=["Int8"]).capabilities == {"Shader"}
