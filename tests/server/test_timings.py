import gzip
import json

import pytest

from catalog.models import Backend, Op, Upload
from tests.support import report, result, sample


def timing(op, seconds, size=2**20, dtype="float32", spread=0.01):
    samples = [seconds * (1 + spread * step) for step in (-2, -1, 0, 1, 2)]
    case = f"{op}.{dtype}.{size}"
    return {"case": case, "op": op, "dtype": dtype, "size": size, "bytes": 8 * size, "samples": samples}


def starved(op, seconds):
    return timing(op, seconds) | {"cpu_starved": True}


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
        (starved("Mul", 21e-3), "Unknown"),
    ],
)
def test_the_class_is_the_time_per_byte_against_adds(api, measured, cost):
    api.upload(timed(timing("Add", 1e-3), timing("Add", 1e-5, size=2**12), measured))
    assert api.cell("Mul")["cost"] == cost


@pytest.mark.parametrize(
    ("adds", "cost", "words"),
    [([], "Expensive", "float32 copy"), ([timing("Add", 5e-3)], "Medium", "float32 Add")],
)
def test_a_copy_is_the_yardstick_only_where_no_add_is_timed(api, client, adds, cost, words):
    copy = timing("(copy)", 1e-3) | {"op": None}
    api.upload(timed(copy, *adds, timing("Mul", 30e-3)))
    assert api.cell("Mul")["cost"] == cost
    assert f"times {words}" in client.get("/cost/ai.onnx/Mul/").text


def test_the_time_of_a_wrong_result_counts_nowhere(api):
    wrong = timing("Mul", 1e-9)
    api.upload(timed(timing("Add", 1e-3), wrong, results=[result(wrong["case"], "fail", "Mul")]))
    assert (api.cell("Mul")["cost"], api.get("timings/").json()["count"]) == (None, 1)


@pytest.mark.parametrize(
    ("message", "kept"), [("It is only as accurate as tfloat32.", ["tfloat32"]), ("Wrong.", [])]
)
def test_the_time_of_a_narrowed_result_is_kept_and_marked(api, client, message, kept):
    narrowed = timing("MatMul", 1e-3)
    failure = result(
        narrowed["case"], "fail", "MatMul", dtype="float32", computed_as="tfloat32", message=message
    )
    api.upload(timed(timing("Add", 1e-3), narrowed, results=[failure]))
    points = api.get("timings/?op=MatMul").json()["results"]
    assert [point["computed_as"] for point in points] == kept
    api.upload(timed(timing("Add", 1e-3), timing("MatMul", 4e-3), slug="exact"))
    page = client.get("/cost/ai.onnx/MatMul/").text
    assert (">as tfloat32<" in page, "acme (as tfloat32) is faster" in page) == (bool(kept), bool(kept))


def test_adopting_a_measured_class_ends_the_finding(api, admin_client):
    api.upload(timed(timing("Add", 1e-3), timing("Mul", 0.1), timing("Sub", 5e-3)))
    assert [finding[:2] for finding in api.findings(kind="cost")] == [("cost", "Mul")]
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
    assert ([shift["op"] for shift in found["slower"]], found["gate"]) == (slower, gate)


def test_a_starved_yardstick_gives_no_class_and_no_ratio(api, client):
    run = api.upload(timed(starved("Add", 7e-3), timing("Pow", 5e-3)))["id"]
    api.upload(timed(timing("Add", 1e-4), slug="other"))
    assert api.cell("Pow")["cost"] == "Unknown"
    listed = api.get("timings/", backend="acme").json()["results"]
    assert [(point["op"], point["cpu_starved"]) for point in listed] == [("Add", True), ("Pow", False)]
    assert "Too noisy to compare: acme." in client.get("/cost/ai.onnx/Add/").text
    for address in (
        f"/runs/{run}/",
        "/timings/",
        "/backends/acme/timing/?suite=nightly&case=Add.float32.1048576",
    ):
        assert client.get(address).text.count(">starved<") == 1


@pytest.mark.parametrize(("add", "compared"), [(timing("Add", 1e-3), 1), (starved("Add", 1), 0)])
def test_a_starved_timing_fails_no_gate_and_the_gate_says_so(api, add, compared):
    for day in (1, 2, 3):
        api.upload(timed(timing("Add", 1e-3), timing("Mul", 1e-3), results=[result("a")], day=day))
    api.upload(timed(add, starved("Mul", 0.5), results=[result("a")], day=4, branch="fix", key="k"))
    gate = api.get("gate/", key="k", timings=1, findings=1).json()
    assert gate["gate"] == "pass"
    assert f"{2 - compared} timing(s) were starved, and are not compared" in gate["markdown"]
    assert f"Timings: 0 slower, of {compared} compared." in gate["markdown"]
    assert gate["markdown"].startswith("## ⚠️ Opmatrix: no pass was lost, but not all timings were compared")
    assert api.get("gate/", key="k").json()["markdown"].startswith("## ✅")


def test_the_gate_names_a_case_that_starved_nights_leave_without_a_base(api):
    for day in (1, 2, 3):
        api.upload(timed(timing("Add", 1e-3), starved("Pow", 2e-3), day=day))
    api.upload(timed(timing("Add", 1e-3), timing("Pow", 15e-3), day=4, branch="fix", key="k"))
    summary = api.get("gate/", key="k", timings=1).json()["markdown"]
    assert summary.startswith("## ⚠️")
    assert "too many of the base's were starved: `Pow.float32" in summary


def test_starved_times_are_marked_on_the_cost_and_two_backends_pages(api, client):
    api.upload(timed(starved("Add", 7e-3), starved("Mul", 0.5) | {"bytes": None}))
    api.upload(timed(timing("Add", 1e-5), slug="other"))
    assert client.get("/timings/compare/").text.count(">starved<") == 1
    cost_page = client.get("/cost/").text
    assert cost_page.count(">starved<") == 1
    assert "too noisy" not in cost_page.partition('id="costs"')[2].partition("</table>")[0]


def test_a_starved_night_hides_no_slowdown(api):
    for day in (1, 2, 3):
        api.upload(timed(timing("Mul", 1e-3), day=day))
    api.upload(timed(starved("Mul", 0.5), day=4))
    run = api.upload(timed(timing("Mul", 2e-3), day=5, branch="fix"))["id"]
    assert [shift["op"] for shift in api.get(f"runs/{run}/diff/").json()["slower"]] == ["Mul"]


ADD, CHEAP, DEAR = timing("Add", 1e-3), timing("Mul", 1e-3), timing("Mul", 0.1)


@pytest.mark.parametrize(
    ("nights", "new"),
    [
        ([(ADD, CHEAP)], ["cost"]),
        ([(ADD, starved("Mul", 0.1))], []),
        ([(ADD, CHEAP), (starved("Add", 7e-3), CHEAP)], ["cost"]),
        ([(ADD, CHEAP), (ADD, starved("Mul", 0.1))], ["cost"]),
        ([(ADD, DEAR), (starved("Add", 0.1), DEAR)], []),
        ([(ADD, timing("Mul", 1e-3, spread=0.3))], ["cost"]),
        ([(ADD, timing("Mul", 0.1, spread=0.3))], []),
    ],
)
def test_a_cost_finding_is_new_unless_the_base_may_have_had_it(api, nights, new):
    for day, timings in enumerate(nights, 1):
        api.upload(timed(*timings, day=day))
    run = api.upload(timed(ADD, DEAR, day=5, branch="fix"))["id"]
    assert [found["kind"] for found in api.get(f"runs/{run}/diff/").json()["new_findings"]] == new


def test_a_report_that_was_stored_when_cpu_starved_was_unknown_still_opens(api, client):
    run = api.upload(timed(timing("Add", 1e-3)))["id"]
    stored = timed(timing("Add", 1e-3) | {"cpu_starved": None})
    Upload.objects.update(report=gzip.compress(json.dumps(stored).encode()))
    assert "Add.float32" in client.get(f"/runs/{run}/").text


def test_an_imported_benchmark_has_its_sizes(api, client):
    (path,) = sample(".").rglob("repetitions-error.json")
    api.send("google-benchmark", path.read_bytes(), backend="acme")
    assert {point["size"] for point in api.get("timings/").json()["results"]} >= {64, 1024}
    assert "acme" in client.get("/timings/").text
