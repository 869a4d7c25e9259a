"""The rule that groups cases, on results that are made up to have known causes."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.rules.fault_changes import fault_changes
from runners.common.crash_output import abridged
from runners.documents import FAILURES, OUTCOMES, Result
from runners.faults.fault import Tried, most_urgent_first
from runners.faults.grouping import faults_among
from runners.faults.messages import cause_in_error
from runners.faults.nearest import nearest_passing
from runners.faults.printing import refusal_snippet

TYPES = ("float32", "float16", "float64", "int32")
FORMS = {"plain": (), "strided": ("strides",), "padded": ("pads",), "tiny": (), "odd": ()}
WRONG = {"outcome": "fail", "message": "Output 0 at [1]: expected 1, got 2 (1 of 8 elements differ)"}
PANIC = "thread '<unnamed>' (7) panicked at src/ops/gather.rs:72:23:\nindex out of bounds: the len is {}\n"
FRAMES = "stack backtrace:\n" + "  12:     0x7f94098b9a62 - py::run\n        at ./main.c:595:21\n" * 200


def case(op, dtype="float32", form="plain", version=1, outcome="pass", **fields):
    fields.setdefault("features", FORMS.get(form, ()))
    name = f"{op}-{version}.{dtype}.{form}"
    return Tried.of(
        "s", "acme", Result(case=name, op=op, dtype=dtype, version=version, outcome=outcome, **fields)
    )


def suite(ending, ops=("Blur",), versions=(1,)):
    """`ending` gives the fields of a case that does not pass."""
    places = product(ops, TYPES, FORMS, versions)
    return [case(*place, **(ending(*place) or {})) for place in places]


def titles(cases, **options):
    return {fault.title: len(fault.cases) for fault in faults_among("b", cases, **options)}


@pytest.mark.parametrize(
    ("fails", "title"),
    [
        (lambda dtype, form, version: form == "padded", "with pads set, in the “padded” cases"),
        (lambda dtype, form, version: form == "odd", "in the “odd” cases"),
        (lambda dtype, form, version: dtype in ("float16", "int32"), "in float16 and int32"),
        (lambda dtype, form, version: version == 2, "at version 2"),
        (lambda dtype, form, version: form == "odd" and version == 2, "at version 2, in the “odd” cases"),
        (lambda dtype, form, version: True, ""),
    ],
)
def test_a_title_says_what_the_failing_cases_share(fails, title):
    cases = suite(lambda op, *place: fails(*place) and WRONG, versions=(1, 2))
    assert list(titles(cases)) == [f"Blur gives wrong results {title}".strip()]


def test_a_long_list_of_types_is_named_if_it_explains_all():
    integers = [case("Add", f"int{bits}", **WRONG) for bits in (8, 16, 32, 64, 128)]
    assert list(titles([*integers, case("Add")])) == [
        "Add gives wrong results in int8, int16, int32 and 2 more"
    ]


def test_an_error_that_is_only_a_name_keeps_its_class():
    messages = {"A": "KeyError: 'alpha'", "B": "KeyError: 'beta'", "C": "IndexError: 3"}
    assert titles([case(op, outcome="error", message=text) for op, text in messages.items()]) == {
        "A and B raise an error: KeyError: …": 2,
        "C raises an error: IndexError: 3": 1,
    }


def test_one_op_may_have_several_faults():
    shape = {"outcome": "fail", "message": "Output 0: expected shape [2], got [3]"}
    endings = {"padded": WRONG, "odd": WRONG, "tiny": shape}
    assert titles(suite(lambda op, dtype, form, version: endings.get(form))) == {
        "Blur gives wrong results with pads set, in the “padded” cases": 4,
        "Blur gives wrong results in the “odd” cases": 4,
        "Blur gives a wrong shape in the “tiny” cases": 4,
    }


def test_an_input_that_must_be_constant_is_named():
    held = [case("Fold", dtype, constants=("shape",)) for dtype in TYPES]
    fed = [case("Fold", dtype, "fed", **WRONG) for dtype in TYPES]
    assert list(titles([*held, *fed])) == ["Fold gives wrong results unless shape is constant"]


@pytest.mark.parametrize(("failing", "count"), [("ABCDE", 1), ("ABC", 3), ("AB", 2)])
def test_a_type_is_one_fault_only_where_most_ops_fail_in_it(failing, count):
    cases = suite(lambda op, dtype, *_: op in failing and dtype == "float16" and WRONG, ops="ABCDEFGH")
    assert [title.endswith("in float16") for title in titles(cases)] == [True] * count


def test_large_values_are_blamed_only_where_small_ones_pass():
    def wide(op, form):
        return case(op, "int64", f"{form}.wide", features=("wide",), computed_as="int32", **WRONG)

    cases = [
        case("A", "int64"),
        wide("A", "plain"),
        case("B", "int64"),
        wide("B", "plain"),
        case("B", "int64", "odd", **WRONG),
        wide("B", "odd"),
        wide("C", "plain"),
    ]
    found = {(fault.kind, *fault.ops): fault for fault in faults_among("b", cases)}
    assert {key: len(fault.cases) for key, fault in found.items()} == {
        ("narrowed", "A", "B"): 2,
        ("wrong", "B"): 2,
        ("wrong", "C"): 1,
    }
    assert found["narrowed", "A", "B"].title == "int64 is narrowed to int32 in A and B"


def test_a_large_form_blames_the_wider_of_its_types_unless_its_small_form_fails_too():
    def cast(source, form, target, **fields):
        return case("A", source, f"{form}-{target}", types={"T1": source, "T2": target}, **fields)

    large = {"features": ("wide",), **WRONG}
    cases = [
        cast("uint32", "to", "int64"),
        cast("uint32", "large-to", "int64", **large),
        cast("float64", "to", "int64"),
        cast("float64", "large-to", "int64", **large),
        cast("uint32", "to", "int32", **WRONG),
        cast("uint32", "large-to", "int32", **large),
    ]
    narrowed, wrong = sorted(faults_among("b", cases), key=lambda fault: fault.kind)
    assert (narrowed.title, len(narrowed.cases)) == ("int64 loses range or precision in A, as if narrowed", 2)
    assert (wrong.kind, len(wrong.cases)) == ("wrong", 2)


def test_errors_go_by_their_message_without_its_names_and_numbers():
    def error(op, dtype, form, version):
        causes = {
            "odd": f"node '{form}_{op}' of {op} wants [{len(dtype)}, 3] in {dtype}",
            "tiny": "no memory",
        }
        return form in causes and {
            "outcome": "error",
            "message": f"RuntimeError: {causes[form]}\n  in f, x.py:3",
        }

    assert titles(suite(error, ops=("Blur", "Crop"))) == {
        "Blur and Crop raise an error: node … of … wants … in …": 8,
        "Blur and Crop raise an error: no memory": 8,
    }


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            "E: node #2\n\nCaused by:\n    0: in Blur\n    1: bad axis\n[1,\n2]\n\nStack backtrace:\n 0: x",
            "bad axis",
        ),
        ('E: node #2 "y" Unimplemented(Blur)\n\nCaused by:\n    Wrong outputs', "Unimplemented(Blur)"),
        (
            "RuntimeError: Check failed at a.cpp:5:\nWhile validating:\nbad axis.\n\nSummary:\n-- Blur",
            "bad axis",
        ),
        ("Fail: [RuntimeError] : 1 : FAIL : Name:'' Status Message: /src/a.h:16 bad axis", "bad axis"),
        ("def test():\n>       run()\nE       ValueError: bad axis\n\nt.py:3: ValueError", "bad axis"),
        (
            'Traceback (most recent call last):\n  File "t.py", line 1\n    run()\nValueError: bad axis',
            "bad axis",
        ),
        ("[Pass] END: node: Blur b (Input x) -> (f32) CALLBACK HAS THROWN: bad axis", "bad axis"),
        ("java.lang.RuntimeException: no\n\tat A.b(A.java:1)\nCaused by: a.BException: bad axis", "bad axis"),
        ("ops.cc:12\nExpected equality of these values:\n  1\n  2", "Expected equality of these values: 1 2"),
        ("ops.cc:12\nFailed\nbad axis", "bad axis"),
    ],
)
def test_the_cause_is_found_in_each_style_of_message(message, cause):
    assert cause_in_error(message, "Blur") == cause


@pytest.mark.parametrize(
    ("cause", "rest"),
    [
        (PANIC.format(3), FRAMES + "thread caused non-unwinding panic. aborting."),
        ("terminate called after throwing 'E'\n  what():  bad axis\n", "#1 0x7f in run() a.cc:3\n" * 200),
        ("==7==ERROR: AddressSanitizer: heap-buffer-overflow\n", "  0x0c04: fa fa 00 00 fd fd\n" * 200),
        ("Fatal Python error: Segmentation fault\n", '  File "a.py", line 1 in run\n' * 200),
    ],
)
def test_a_long_output_keeps_the_cause_of_a_crash(cause, rest):
    kept = abridged("[W] non-fatal: compiling a kernel\n" * 500 + cause + rest)
    assert cause.splitlines()[-1] in kept and len(kept) < 2100


def test_crashes_are_one_fault_only_if_they_name_one_cause():
    def crash(op, output):
        return case(op, outcome="crash", message=f"The process died of SIGABRT. Its last output:\n{output}")

    cases = [
        crash("A", PANIC.format(3)),
        crash("B", PANIC.format(4)),
        *(crash(op, "Fatal Python error: Segmentation fault") for op in "CD"),
    ]
    assert [fault.ops for fault in faults_among("b", cases)] == [["A", "B"], ["C"], ["D"]]


def test_the_advice_for_a_likely_refusal_turns_it_into_one_and_leaves_a_bug():
    messages = {
        "A": "Unimplemented(A)",
        "B": "axes must be a constant",
        "D": "it doesn't support this",
        "C": "unsupported operand type(s)",
    }
    faults = faults_among("b", [case(op, outcome="error", message=text) for op, text in messages.items()])
    assert {fault.ops[0]: fault.kind for fault in faults} == {
        **dict.fromkeys("ABD", "likely-refusal"),
        "C": "error",
    }
    for op, message in messages.items():
        with pytest.raises(ValueError if op == "C" else NotImplementedError):
            exec(f"try:\n    raise ValueError({message!r})\n{refusal_snippet(faults)}", {})


def test_refusals_go_by_the_widest_thing_that_is_missing():
    def refusal(op, dtype, form, version):
        if op == "C" or dtype == "int32" or version == 2:
            return {"outcome": "unsupported", "message": f"No kernel for {op}"}
        return op == "A" and form == "padded" and {"outcome": "unsupported", "message": "No pads"}

    assert titles(suite(refusal, ops="ABC", versions=(1, 2)), refusals=True) == {
        "C is refused in every case: No kernel for C": 40,
        "A and B are refused in some versions": 30,
        "A and B are refused in int32": 20,
        "A is refused: No pads": 3,
    }


def test_wrong_results_in_common_types_lead_however_few_they_are():
    cases = [
        *suite(lambda *_: {"outcome": "error", "message": "boom"}),
        *(case("Rare", "float8_e5m2", form, **WRONG) for form in FORMS),
        *(case("Whole", "int32", form, **WRONG) for form in ("odd", "tiny")),
        case("Single", **WRONG),
    ]
    assert [fault.ops[0] for fault in most_urgent_first(faults_among("b", cases))] == [
        "Single",
        "Whole",
        "Rare",
        "Blur",
    ]


def test_a_fault_keeps_its_id_while_it_is_fixed_type_by_type():
    def ids(dtypes):
        cases = suite(lambda op, dtype, form, version: form == "padded" and dtype in dtypes and WRONG)
        return [fault.id for fault in faults_among("b", cases)]

    assert len(ids(TYPES)) == 1 and all(ids(TYPES[first:]) == ids(TYPES) for first in range(4))


def test_a_fault_of_a_whole_op_keeps_its_id_while_it_is_fixed_type_by_type():
    def ids(dtypes):
        return [
            fault.id for fault in faults_among("b", suite(lambda op, dtype, *_: dtype in dtypes and WRONG))
        ]

    assert ids(TYPES) == ids(TYPES[:2]) == ids(TYPES[:1])


def test_the_smallest_case_and_its_nearest_pass():
    def ending(op, dtype, form, version):
        size = 2 if dtype == "float16" else 50
        return form == "odd" and {"outcome": "fail", "message": f"Output 0: no (1 of {size} elements differ)"}

    cases = suite(ending, ops=("Blur", "Crop"), versions=(1, 2))
    example = faults_among("b", cases)[0].example
    assert example.result.case == "Blur-1.float16.odd"
    assert nearest_passing(example, cases).result.case == "Blur-1.float16.tiny"


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ({}, {"padded": WRONG}, ["new"]),
        ({"padded": WRONG}, {}, ["fixed"]),
        ({"padded": WRONG}, {"odd": WRONG}, ["new", "fixed"]),
        ({"padded": WRONG}, {"padded": {**WRONG, "message": "Output 0: expected 5, got 7"}}, []),
        ({"padded": WRONG}, {"padded": {"outcome": "unsupported"}}, []),
        ({"padded": WRONG}, {"padded": {"outcome": "skipped"}}, []),
        ({"padded": WRONG}, {"padded": {"outcome": "crash"}}, ["new"]),
        (
            {"odd": {"outcome": "error", "message": "no"}},
            {"odd": {"outcome": "error", "message": "ouch"}},
            ["new"],
        ),
        (
            {"odd": {"outcome": "error", "message": "no"}},
            {form: {"outcome": "error", "message": "no"} for form in FORMS},
            ["larger"],
        ),
    ],
)
def test_a_fault_is_fixed_only_by_passing(before, after, changes):
    old, new = (suite(lambda op, dtype, form, version, own=own: own.get(form)) for own in (before, after))
    assert [change.change for change in fault_changes("b", old, new)] == changes


RESULTS = st.builds(
    Result,
    case=st.text("ab.-_[ 1", min_size=1, max_size=6),
    op=st.sampled_from([None, "A", "B", "a(", "C"]),
    outcome=st.sampled_from(OUTCOMES),
    dtype=st.sampled_from([None, "float32", "int64", "odd"]),
    version=st.sampled_from([None, 1, 2]),
    reason=st.sampled_from([None, "op", "opset"]),
    message=st.sampled_from(
        [None, "", "\n", ":", WRONG["message"], "A 1", "A 'x'", "It is only as accurate as"]
    ),
    lowered=st.sampled_from([False, False, True]),
    constants=st.sampled_from([(), ("axes",)]),
    features=st.sampled_from([(), ("wide",), ("pads", "mode")]),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(RESULTS, max_size=30, unique_by=lambda result: result.case), st.booleans())
def test_every_case_is_in_exactly_one_fault_whatever_the_order(results, refusals):
    cases = [Tried.of("s", "acme", result) for result in results]
    faults = faults_among("b", cases, refusals=refusals)
    wanted = ("unsupported", "fallback") if refusals else FAILURES
    assert sorted(tried.result.case for fault in faults for tried in fault.cases) == sorted(
        result.case for result in results if result.outcome in wanted and not result.lowered
    )
    assert len({fault.id for fault in faults}) == len(faults)
    assert faults == faults_among("b", cases[::-1], refusals=refusals)
