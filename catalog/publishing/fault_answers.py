"""A fault as JSON, for the API and the command line alike."""

import msgspec

from runners.faults.fault import Fault, Kind


class ExampleCase(msgspec.Struct):
    suite: str
    case: str


class FaultAnswer(msgspec.Struct):
    """`id` stays the same from run to run. `example` is its smallest case."""

    id: str
    backend: str
    title: str
    kind: Kind
    ops: list[str]
    dtypes: list[str]
    cases: int
    example: ExampleCase


def fault_answer(fault: Fault) -> FaultAnswer:
    return FaultAnswer(
        fault.id,
        fault.backend,
        fault.title,
        fault.kind,
        sorted(fault.ops),
        fault.dtypes,
        len(fault.cases),
        ExampleCase(*fault.example.place),
    )
