"""Holds the verdicts of the server at OPMATRIX_URL against what really happens.

Usage: python -m benchmarks.model_verdicts [TRANSFORMER.onnx …]
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import onnx

from benchmarks.model_copies import copies, fuse, light_models
from runners.fleet.client import Client
from runners.model_check.stripping import structure_of
from runners.model_check.trial import try_model
from runners.sandbox.process import GIB, Limits

BACKENDS = ("onnxruntime-cpu", "openvino-cpu")


def models(transformers: list[Path], file: Path) -> Iterator[tuple[str, str]]:
    """Writes each to `file` in turn."""
    for name, source in (light_models() | {each.stem: each for each in transformers}).items():
        for form, model in copies(onnx.load(source)):
            onnx.save(model, file)
            yield name, form
    for source in transformers[:1]:
        fuse(source, file)
        yield source.stem, "fused"


def main(transformers: list[Path]) -> None:
    client, counts = Client.from_environment(to_write=False), Counter[tuple[str, str, bool]]()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.onnx")
        for name, form in models(transformers, file):
            answers = client.check_model(structure_of(file), BACKENDS)["backends"]
            trials = try_model(file, BACKENDS, {}, Limits(120, 8 * GIB), required=True)
            for slug, trial in trials.items():
                verdict, ran = answers[slug]["verdict"], trial.outcome == "ran"
                counts[slug, verdict, ran] += 1
                blockers = sorted({str(each["op"]) for each in answers[slug]["blockers"]})
                print(
                    name,
                    form,
                    slug,
                    verdict,
                    trial.outcome,
                    *trial.differences.values(),
                    *blockers,
                    sep=" | ",
                    flush=True,
                )
    for (slug, verdict, ran), count in sorted(counts.items()):
        print(f"{slug}: {count} {verdict}, which {'ran' if ran else 'did not run'}")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
