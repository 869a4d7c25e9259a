"""Probes for relaxed floating-point arithmetic. They name no op in their results, and so count in no cell."""

from collections.abc import Iterator

import numpy as np

from runners.backends.base import Backend
from runners.cases.case import Case, CaseEnded, Verdict, Wanted
from runners.cases.comparison import wrong_form
from runners.cases.reproduction import Reproduction
from runners.cases.values import Array
from runners.checks.running import load, run
from runners.documents import FastMath
from runners.sources.onnx.fast_math.probe import Probe
from runners.sources.onnx.fast_math.probes import probes


def cases(wanted: Wanted) -> Iterator[Case]:
    return (Case(name=name, op=None, dtype="float32", about=probe.op) for name, probe in probes().items())


def judge(backend: Backend, case: Case) -> Verdict:
    probe = probes()[case.name]
    try:
        outputs = run(load(backend, probe.model), probe.inputs)
    except CaseEnded as ending:
        return ending.verdict
    if misshapen := wrong_form([probe.strict], outputs):
        return Verdict("skipped", f"It tells nothing. {misshapen}")
    return _verdict(case.name, probe, np.asarray(outputs[0]))


def exhibit(case: Case) -> Reproduction:
    probe = probes()[case.name]
    return Reproduction(
        probe.model, probe.inputs, [probe.strict], [probe.slack], signed_zeros=probe.flag == "UnsignedZero"
    )


def _verdict(name: str, probe: Probe, actual: Array) -> Verdict:
    """Says whether the output is strict or relaxed. Both pass, and one that is neither is skipped."""
    departures = probe.departures(actual)
    witness = probe.witness(actual, int(np.argmax(departures)))
    if departures.any() and not probe.is_explained(actual):
        return Verdict("skipped", f"Neither strict nor what {probe.flag} would give. {witness}")
    measured = FastMath(
        flag=probe.flag, observed=bool(departures.any()), op=probe.op, witness=witness, case=name
    )
    return Verdict("pass", f"{probe.flag}: {witness}" if measured.observed else "", fast_math=measured)
