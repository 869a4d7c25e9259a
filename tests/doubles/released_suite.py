"""A suite as the first release's manual says to write one. It is copied into `runners/suites`."""

import os

import numpy as np

from runners.backends.base import identity_model
from runners.suites.base import Case, Verdict
from runners.suites.exhibit import ModelExhibit

ONES = np.ones(2, np.float32)


def negation():
    model = identity_model()
    model.graph.node[0].op_type = "Neg"
    return model


def cases(wanted):
    return [Case(name="twice", op="Neg", payload=b"x"), Case(name="ours", op="Neg")]


def judge(backend, case):
    if not case.payload:
        raise ValueError("a slip in the suite")
    (output,) = backend.load(negation()).run([ONES])
    return Verdict("pass" if output.tolist() == [-1, -1] else "fail", evidence=str(os.getpid()).encode())


def examine(bench, case):
    if not case.payload:
        return bench.main.judge(case)
    sandboxes = [bench.main, bench.sandbox(bench.thread_counts[0], 0)]
    verdicts = [sandbox.judge(case) for sandbox in sandboxes]
    return Verdict(verdicts[0].outcome, f"{len({verdict.evidence for verdict in verdicts})} processes")


def exhibit(case):
    return ModelExhibit(model=negation(), inputs=[ONES], expected=[-ONES], allowed=[0])
