"""Holds the model check's verdicts against real runs and against the stored cases, on three runtimes.

Usage: python -m benchmarks.model_verdicts FOLDER [--copies]

It needs the PyPI package `tract`. FOLDER keeps the models and the reports, so that a second run is quick.
With --copies it also checks the light models of the onnx package and MiniLM, under other opsets and types.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import onnx

from benchmarks.live_server import live_server
from benchmarks.model_copies import copies, fuse, light_models
from benchmarks.public_models import SOURCES, PublicModel, public_model
from runners.common.onnx_types import all_nodes
from runners.common.processes import python_environment
from runners.documents import FAILURES
from runners.model_check.stripping import without_weights

BACKENDS = {  # by slug
    "onnxruntime-cpu": "onnxruntime-cpu",
    "openvino-cpu": "openvino-cpu",
    "tract": "module:benchmarks.tract_backend",
}
SUITES = ("conformance", "sweep")
EXPLORED = ("onnxruntime-cpu", "openvino-cpu")  # with the real models' ops
UNDECIDED = ("unknown", "declared")
_OPMATRIX = (sys.executable, "-m", "runners")

Json = dict[str, Any]


class VerdictRow(NamedTuple):
    """One model on one backend: the check's verdict, and what really happened."""

    model: str
    slug: str
    before: str  # the verdict without the suite `model`
    verdict: str
    outcome: str  # of the whole model
    because: str
    contradictions: list[str]


def real_models(folder: Path) -> dict[str, PublicModel]:
    """Returns the public models, and fused copies of two of them, by name."""
    models = {name: public_model(name, folder) for name in SOURCES}
    for name in ("minilm", "minilm-quantized"):
        fused = folder / f"{name}-fused.onnx"
        fuse(models[name].file, fused)
        models[fused.stem] = PublicModel(fused, models[name].inputs)
    return models


def ops_of(models: dict[str, PublicModel]) -> list[str]:
    """Returns the ops of ONNX's own domain that the models use."""
    graphs = (onnx.load(model.file).graph for model in models.values())
    return sorted({node.op_type for graph in graphs for node in all_nodes(graph) if not node.domain})


def measure(report: Path, slug: str, *flags: object) -> None:
    """Runs `opmatrix run` with these flags, unless its report is there already."""
    if not report.exists():
        command = [*_OPMATRIX, "run", BACKENDS[slug], f"--name={slug}", *map(str, flags), f"--out={report}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def upload(http: httpx.Client, reports: Sequence[Path], stored: dict[str, list[Json]]) -> None:
    """Uploads the reports, and adds their failing and refused cases to `stored`, by slug."""
    for file in reports:
        content = gzip.decompress(file.read_bytes())
        http.post("runs/", content=content, headers={"Content-Type": "application/json"}).raise_for_status()
        report = json.loads(content)
        bad = [result for result in report["results"] if result["outcome"] in (*FAILURES, "unsupported")]
        stored.setdefault(report["backend"]["slug"], []).extend(bad)


def check(http: httpx.Client, file: Path) -> Json:
    """Returns the server's answer to a check of the model."""
    answer: Json = http.post("model-checks/", content=without_weights(file)).raise_for_status().json()
    return answer


def real_outcome(file: Path, slug: str, *flags: object) -> str:
    """Runs the whole model on the backend, and returns how that ended."""
    command = [*_OPMATRIX, "check", "--run", "--json", f"--backend={BACKENDS[slug]}", str(file)]
    command += map(str, flags)
    finished = subprocess.run(command, env=python_environment(without=("OPMATRIX_URL",)), capture_output=True)
    (trial,) = json.loads(finished.stdout)["trials"].values()
    return str(trial["outcome"])


def contradicting(needs: Sequence[Json], failures: Sequence[Json]) -> Iterator[str]:
    """Yields the failing cases with a node's op, version, types and constants, and no feature that it lacks.

    This is worked out from the reports, apart from the server's ranking.
    """
    for case in failures:
        if case["lowered"] or case["reason"] in ("opset", "stamp"):
            continue
        for need in needs:
            is_same = all(case[field] == need[field] for field in ("op", "version", "dtype", "types"))
            if is_same and {*case["constants"]} == {*need["constants"], *need["from_sizes"]}:
                nodes = ({*variant["features"], *variant["possible"]} for variant in need["variants"])
                if any(features.issuperset(case["features"]) for features in nodes):
                    yield case["case"]


def row_of(
    name: str, slug: str, before: Json, after: Json, outcome: str, failures: Sequence[Json]
) -> VerdictRow:
    """Returns the row of a model whose checks answered `before` and `after` the suite `model` was run."""
    found = after["backends"][slug]
    because = sorted({blocker["op"] or "the model" for blocker in found["blockers"]})
    contradictions = list(contradicting(after["needs"], failures)) if found["verdict"] == "runs" else []
    verdict_before = before["backends"][slug]["verdict"]
    return VerdictRow(
        name, slug, verdict_before, found["verdict"], outcome, " ".join(because), contradictions
    )


def rows_of_real_models(
    http: httpx.Client, folder: Path, stored: dict[str, list[Json]]
) -> Iterator[VerdictRow]:
    """Yields a row for each real model on each backend.

    Every model is checked with the cases of all, as on a server that a team shares.
    """
    models = real_models(folder)
    before = {name: check(http, model.file) for name, model in models.items()}
    own_failures: dict[tuple[str, str], list[str]] = {}
    for name, model in models.items():
        for slug in BACKENDS:
            report = folder / "model-reports" / f"{slug}-{name}.json.gz"
            report.parent.mkdir(exist_ok=True)
            measure(report, slug, "--suite=model", "--model", model.file, "--inputs", model.inputs)
            earlier = len(stored[slug])
            upload(http, [report], stored)
            own_failures[name, slug] = [case["case"] for case in stored[slug][earlier:]]
    for name, model in models.items():
        after = check(http, model.file)
        for slug in BACKENDS:
            outcome = real_outcome(model.file, slug, "--inputs", model.inputs)
            row = row_of(name, slug, before[name], after, outcome, stored[slug])
            if row.verdict == "runs":
                row.contradictions.extend(own_failures[name, slug])
            yield row


def rows_of_copies(http: httpx.Client, folder: Path, stored: dict[str, list[Json]]) -> Iterator[VerdictRow]:
    file = folder / "copy.onnx"
    for name, source in (light_models() | {"minilm": public_model("minilm", folder).file}).items():
        for form, model in copies(onnx.load(source)):
            onnx.save(model, file)
            answer = check(http, file)
            for slug in BACKENDS:
                yield row_of(f"{name}, {form}", slug, answer, answer, real_outcome(file, slug), stored[slug])


def print_table(title: str, rows: Iterator[VerdictRow]) -> None:
    """Prints each row as it comes, and then the counts beside their targets."""
    print(f"\n{title}\nModel | Backend | Before the suite model | Verdict | Real run | Because of")
    seen = []
    for row in rows:
        print(*row[:-1], *row.contradictions, sep=" | ", flush=True)
        seen.append(row)
    ran = [row for row in seen if row.outcome == "ran"]
    decided_before = sum(row.before not in UNDECIDED for row in seen)
    decided = sum(row.verdict not in UNDECIDED for row in seen)
    print(f"Decided: {decided} of {len(seen)}, and {decided_before} before the suite model. Target: 9 in 10")
    accused = sum("blocked" in (row.before, row.verdict) for row in ran)
    print(f"Blocked, before or after, and ran: {accused}. Target: 0")
    print(f"Runs, against a stored case: {sum(bool(row.contradictions) for row in seen)}. Target: 0")
    passed = [row for row in seen if row.verdict == "runs"]
    print(f"Runs: {len(passed)}, of which {sum(row not in ran for row in passed)} did not run")
    print(f"Ran: {len(ran)}")


def main(folder: Path, *, with_copies: bool) -> None:
    reports = folder / "reports"
    reports.mkdir(parents=True, exist_ok=True)
    for slug in BACKENDS:
        for suite in SUITES:
            measure(reports / f"{slug}-{suite}.json.gz", slug, f"--suite={suite}")
    op_flags = [f"--op={op}" for op in ops_of(real_models(folder))]
    for slug in EXPLORED:
        measure(reports / f"{slug}-explore.json.gz", slug, "--suite=explore", *op_flags)
    stored: dict[str, list[Json]] = {}
    with tempfile.TemporaryDirectory() as home, live_server(Path(home)) as (http, _):
        upload(http, sorted(reports.glob("*.json.gz")), stored)  # with any others that are put there
        if with_copies:
            print_table("Copies", rows_of_copies(http, folder, stored))
        print_table("Real models", rows_of_real_models(http, folder, stored))


if __name__ == "__main__":
    main(Path(sys.argv[1]), with_copies="--copies" in sys.argv[2:])
