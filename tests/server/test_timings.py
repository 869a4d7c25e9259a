import pytest

from catalog.models import Backend, Op
from tests.support import report, result, sample


def timing(op, seconds, size=2**20, dtype="float32", spread=0.01):
    samples = [seconds * (1 + spread * step) for step in (-2, -1, 0, 1, 2)]
    case = f"{op}.{dtype}.{size}"
    return {"case": case, "op": op, "dtype": dtype, "size": size, "bytes": 8 * size, "samples": samples}


def timed(*timings, results=(), device="N1", slug="acme", **fields):
    return report(*results, timings=list(timings), **fields) | {"backend": {"slug": slug, "device": device}}


@pytest.mark.parametrize(
    ("measured", "cost"),
    [
        (timing("Mul", 2e-3), "Cheap"),
        (timing("Mul", 2.1e-3), "Medium"),
        (timing("Mul", 20e-3), "Medium"),
        (timing("Mul", 21e-3), "Expensive"),
        (timing("Mul", 9e-3, spread=0.3), "Unknown"),
        (timing("Mul", 1e-5, size=2**12), "Unknown"),
    ],
)
def test_the_class_is_the_time_per_byte_against_adds(api, measured, cost):
    api.upload(timed(timing("Add", 1e-3), timing("Add", 1e-5, size=2**12), measured))
    assert api.cell("Mul")["cost"] == cost


def test_the_time_of_a_wrong_result_counts_nowhere(api):
    wrong = timing("Mul", 1e-9)
    api.upload(timed(timing("Add", 1e-3), wrong, results=[result(wrong["case"], "fail", "Mul")]))
    assert (api.cell("Mul")["cost"], api.get("timings/").json()["count"]) == (None, 1)


def test_adopting_a_measured_class_ends_the_finding(api, admin_client):
    api.upload(timed(timing("Add", 1e-3), timing("Mul", 0.1), timing("Sub", 5e-3)))
    assert [each[:2] for each in api.findings(kind="cost")] == [("cost", "Mul")]
    chosen = Op.objects.filter(name__in=["Mul", "Conv"]).values_list("pk", flat=True)
    form = {"action": "adopt_costs", "_selected_action": chosen, "backends": Backend.objects.get().pk}
    answer = admin_client.post("/admin/catalog/opcontract/", form | {"confirmed": 1}, follow=True)
    assert "Changed 1 of 2 hint(s). 1 had no measured class." in answer.text
    assert (api.get("contracts/ai.onnx/Mul/").json()["cost_hint"], api.findings(kind="cost")) == (
        "Expensive",
        [],
    )


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("/cost/", "Medium"),
        ("/cost/ai.onnx/Mul/", "5.0 times float32 Add"),
        ("/timings/?q=mul", "Mul.float32"),
        ("/timings/compare/?base=acme&head=other", "Mul"),
        ("/backends/acme/timing/?suite=nightly&case=Mul.float32.1048576", "chart-figure"),
    ],
)
def test_the_pages_show_the_timings(api, client, address, words):
    for slug in ("acme", "other"):
        api.upload(timed(timing("Add", 1e-3), timing("Mul", 5e-3), slug=slug))
    assert words in client.get(address).text


@pytest.mark.parametrize(
    ("device", "asked", "slower", "gate"),
    [("N1", True, ["Mul"], "fail"), ("N1", False, ["Mul"], "pass"), ("N2", True, [], "pass")],
)
def test_a_slower_case_fails_the_gate_only_on_request_and_on_the_same_device(
    api, device, asked, slower, gate
):
    for day in (1, 2, 3):
        api.upload(timed(timing("Add", 1e-3), timing("Mul", 1e-3), results=[result("a")], day=day))
    head = timed(
        timing("Add", 1e-3), timing("Mul", 1.5e-3), results=[result("a")], device=device, day=4, branch="fix"
    )
    found = api.get(f"runs/{api.upload(head)['id']}/diff/", timings=asked).json()
    assert ([each["op"] for each in found["slower"]], found["gate"]) == (slower, gate)


def test_an_imported_benchmark_has_its_sizes(api, client):
    (path,) = sample(".").rglob("repetitions-error.json")
    api.send("google-benchmark", path.read_bytes(), backend="acme")
    assert {each["size"] for each in api.get("timings/").json()["results"]} >= {64, 1024}
    assert "acme" in client.get("/timings/").text
