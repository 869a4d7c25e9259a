"""The author of an out-of-tree PyTorch device gets a column, claims and faults from one command."""

import pytest

from tests.live.server import Server
from tests.support import ROOT, eventually, opmatrix, require_backend

pytestmark = pytest.mark.thorough

OPS = [
    "neg",
    "add",
    "mul",
    "exp",
    "cos",
    "tanh",
    "sinh",
    "asinh",
    "to",
    "sqrt",
    "sum",
    "nn.functional.softsign",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require_backend("torch-cpu")
    with Server(tmp_path_factory.mktemp("home"), "--backend=torch-cpu", "--no-worker") as server:
        words = ["torch-toy", "--suite=opinfo", "--option=import=toy_device", "--name=toy", "--upload"]
        narrowed = ["--dtype=float32", "--dtype=f64", *(f"--op={op}" for op in OPS)]
        finished = opmatrix("run", *words, *narrowed, PYTHONPATH=ROOT / "tests/doubles", **server.authorise())
        assert finished.returncode == 0, finished.stderr
        eventually(lambda: server.http.get("backends/torch-cpu/declaration/").is_success, seconds=180)
        yield server


def test_up_adds_pytorchs_ops_and_claims_and_queues_them_before_the_slow_suites(server):
    ops = {op["name"]: op for op in server.get("domains/torch/")["ops"]}
    assert len(ops) == 636
    assert ops["add"]["contract"] == {"determinism": "Deterministic", "side_effect": "Pure"}
    assert ops["randn"]["contract"] == {"determinism": "NonDeterministic", "side_effect": "ReadsMemory"}
    assert ops["index_put"]["contract"]["determinism"] == "NonDeterministic"
    assert ops["nn.functional.batch_norm"]["contract"]["side_effect"] == "WritesMemory"
    assert ops["nn.functional.conv2d"]["category"] == "Convolution and pooling"
    assert server.cell("linalg.det", "torch-cpu", domain="torch", dtype="float32")["declared"] == "full"
    assert server.cell("jiterator_unary", "torch-cpu", domain="torch")["declared"] == "none"
    places = {job["suite"]: job["id"] for job in server.jobs()}
    assert places["sweep"] < places["opinfo"] < places["explore"]


def test_the_devices_column_has_honest_outcomes_beside_its_registrations(server):
    cells = {op: server.cell(op, "toy", domain="torch") for op in OPS}
    assert {op: (cell["types"]["float32"], cell["declared"]) for op, cell in cells.items()} == {
        "neg": ("works", "full"),
        "add": ("limited", "full"),  # the gradient of a broadcast needs a sum
        "mul": ("limited", "full"),
        "exp": ("broken", "full"),
        "cos": ("unsupported", "none"),  # its catch-all hands it to the CPU
        "tanh": ("unsupported", "full"),  # its own kernel does
        "sinh": ("unsupported", "full"),  # and so does this one, by a plain copy
        "asinh": ("broken", "full"),  # falling back does not hide a wrong result
        "to": ("works", "full"),  # although OpInfo's samples on the CPU ask for float64
        "sqrt": ("broken", "full"),  # its result stays on the CPU, and so autograd raises an error
        "sum": ("unsupported", "none"),
        "nn.functional.softsign": ("unsupported", "none"),
    }
    assert cells["neg"]["types"]["float64"] == "unsupported"
    assert not server.get("findings/", backend="toy", kind="overclaim")["results"]


def test_its_support_page_has_one_row_for_an_op(server):
    page = server.http.get("backends/toy/support.md").text
    assert "Opsets" not in page
    (row,) = [line for line in page.splitlines() if line.startswith("| neg |")]
    assert "✓ works: float32" in row


def test_a_push_of_the_installed_ops_finds_what_up_has_sent(server):
    finished = opmatrix("domain", "push", "torch", "torch:opinfo", **server.authorise())
    assert (finished.returncode, finished.stdout) == (0, "Made 0 change(s) to torch.\n")


def test_a_missing_kernel_is_named_once_with_all_that_it_blocks(server):
    titles = [fault["title"] for fault in server.get("faults/", backend="toy", refusals=1)]
    assert [title for title in titles if "aten::sum" in title] == [
        "aten::sum.IntList_out has no kernel, which blocks add, mul and sum"
    ]
    assert "aten::cos.out falls back to the CPU, in cos" in titles
    assert "aten::tanh falls back to the CPU, in tanh" in titles


def test_the_core_aten_floor_names_what_the_device_lacks(server):
    floor = server.get("backends/toy/floor/", floor="torch/core-aten")
    assert {"sum", "cos", "mm"} <= set(floor["missing"])
    assert {"neg", "add", "linalg.det"}.isdisjoint(floor["missing"])
    assert server.get("backends/torch-cpu/floor/", floor="torch/core-aten")["missing"] == []
