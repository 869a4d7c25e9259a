"""Made-up reports and declarations, at any size."""

import random
from itertools import product

import msgspec

TYPES = ("float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "uint8")
_VERSIONS = ((13, 19), (11, 13), (7, 21), (1, 14))
_TYPE_SETS = (TYPES[:1], TYPES[:2], TYPES[:3], TYPES[:4], TYPES[:6], TYPES[4:], TYPES[:2] + TYPES[5:7], TYPES)


def report(backend: int, domain: str, ops: int, results: int, night: int = 0) -> bytes:
    """Returns a report with two versions of each op in 8 types.

    5% fail, 10% are refused, and each night 1% change.
    """

    def result(index: int) -> dict[str, object]:
        turn, op = divmod(index, ops)
        outcome = "unsupported" if (op + backend + turn % 8) % 10 == 0 else "pass"
        if ((op + backend) % 5 == 0 and turn % 4 == 0) or index % 100 == night % 100:
            outcome = "fail"
        return _result(index, op, TYPES[turn % 8], (13, 19)[turn // 8 % 2], outcome)

    return _report(backend, domain, list(map(result, range(results))))


def irregular_report(backend: int, domain: str, ops: int) -> bytes:
    """Returns a report with a case for each of an op's two versions in 8 types.

    Outcomes are drawn, so few cells are alike.
    """
    draw = random.Random(backend)
    places = [
        (op, dtype, version) for op in range(ops) for dtype, version in product(TYPES, _VERSIONS[op % 4])
    ]
    outcomes = draw.choices(("pass", "unsupported", "fail", "error"), (84, 10, 5, 1), k=len(places))
    results = [_result(index, *place, outcomes[index]) for index, place in enumerate(places)]
    return _report(backend, domain, results)


def declaration(backend: int, domain: str, ops: int) -> bytes:
    """Returns a declaration whose types are drawn without regard to the results, for many findings."""
    draw = random.Random(-backend - 1)
    entries = [
        {"name": f"Op{op}", "dtypes": draw.choice(_TYPE_SETS)} for op in range(ops) if draw.random() < 0.9
    ]
    opsets = [{"domain": domain, "ops": entries}]
    return msgspec.json.encode({"format": 1, "complete": True, "opsets": opsets})


def _result(index: int, op: int, dtype: str, version: int, outcome: str) -> dict[str, object]:
    facts = {"op": f"Op{op}", "version": version, "opset": version, "dtype": dtype, "types": {"T": dtype}}
    message = "wrong" if outcome == "fail" else ""
    return {"case": f"case_{index}", **facts, "outcome": outcome, "message": message}


def _report(backend: int, domain: str, results: list[dict[str, object]]) -> bytes:
    heading = {"format": 1, "backend": {"slug": f"{domain}-{backend}"}, "suite": "nightly", "domain": domain}
    return msgspec.json.encode({**heading, "results": results})
