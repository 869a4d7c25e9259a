"""Times a model check as the model grows. The target is at most 12 times for 10 times the nodes."""

import tempfile
import time
from pathlib import Path

from onnx import TensorProto, helper, save

from runners.model_check.reading import read_structure

OPS = ("Relu", "Neg", "Exp", "Abs", "Sigmoid")


def seconds_for(nodes: int, file: Path) -> float:
    """Returns the time that reading a chain of so many nodes takes. It saves that model in the file."""
    chain = [helper.make_node(OPS[n % len(OPS)], [f"v{n}"], [f"v{n + 1}"], f"node{n}") for n in range(nodes)]
    ends = ([helper.make_tensor_value_info(f"v{n}", TensorProto.FLOAT, [1, 8])] for n in (0, nodes))
    save(helper.make_model(helper.make_graph(chain, "chain", *ends)), file)  # type: ignore[arg-type]
    started = time.perf_counter()
    assert read_structure(file).nodes == nodes
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        least, small, large = (
            min(seconds_for(nodes, Path(folder, "model.onnx")) for _ in range(3))
            for nodes in (5, 10_000, 100_000)
        )
    print(f"10,000 nodes: {small:.2f} s; 100,000: {large:.2f} s; ratio {large / small:.1f}")
    print(f"Without the {least:.2f} s that any model takes: ratio {(large - least) / (small - least):.1f}")
