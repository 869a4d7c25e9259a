"""Diagnoses the models of a suite's cases, and holds each verdict against the case's outcome.

Usage: python -m benchmarks.diagnosis_accuracy BACKEND SUITE [EVERY]

It takes every case that goes wrong, and one in EVERY of those that pass or are refused.
"""

import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

import onnx

from runners.backends.base import named_inputs
from runners.cases.case import Wanted
from runners.cases.reproduction import Reproduction
from runners.diagnosis.diagnose import diagnose_in
from runners.diagnosis.documents import HARMLESS
from runners.diagnosis.progress import DiagnosisProgress
from runners.diagnosis.whole_model import WholeModel
from runners.measuring.judging import judge_in, open_pool
from runners.measuring.planning import Order
from runners.real_models.inputs import Inputs
from runners.real_models.model_file import open_model
from runners.real_models.witnesses import Witnesses
from runners.suites import suite_named


def main(backend: str, suite_name: str, every: int) -> None:
    order = Order(backend, suite_name)
    suite = suite_named(suite_name)
    stop = threading.Event()
    counts: Counter[tuple[str, str]] = Counter()
    with (
        open_pool(order, stop) as pool,
        Witnesses(backend, order.limits, stop) as witnesses,
        tempfile.TemporaryDirectory() as folder,
    ):
        judge = judge_in(pool, suite)
        file = Path(folder, "model.onnx")
        for number, case in enumerate(suite.cases(Wanted())):
            verdict = judge(case)
            is_left_out = verdict.outcome in ("pass", "unsupported") and number % every != 0
            if verdict.outcome == "skipped" or is_left_out:
                continue
            reproduction = suite.exhibit(verdict.as_tried or case)
            assert isinstance(reproduction, Reproduction)
            onnx.save(reproduction.program, file)
            inputs = Inputs(named_inputs(reproduction.program, reproduction.inputs), [])  # type: ignore[arg-type]
            whole = WholeModel(file, open_model(file), inputs)
            found = diagnose_in(pool, witnesses, whole, DiagnosisProgress()).diagnosis
            counts[verdict.outcome, found.verdict] += 1
            if (verdict.outcome == "pass") != (found.verdict in HARMLESS):
                details = [culprit.detail for culprit in found.culprits]
                details += [*(doubt.detail for doubt in found.undecided), found.summary]
                message = verdict.message.partition("\n")[0]
                print(case.name, verdict.outcome, found.verdict, message, details[0], sep=" | ")
    for (outcome, found_verdict), count in sorted(counts.items()):
        print(f"{count:6,} {outcome}, diagnosed as {found_verdict}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 1)
