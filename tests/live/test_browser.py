import re
import shlex
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from runners.suites import SUITES
from tests.live.server import Server
from tests.models import one_op
from tests.support import declaration, opmatrix, report, require, require_backend, result

MEASURED = ("onnxruntime-cpu", "reference")
SPARE_THE_SLOW_JOBS = """
slow = ["sweep", "determinism", "timing", "explore", "fusion"]
Job.objects.filter(suite__in=slow).update(state="cancelled")
"""


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    """What `make run` starts. It is still measuring when the first test gets it."""
    require_backend("onnxruntime-cpu")
    with Server(tmp_path_factory.mktemp("home"), *(f"--backend={backend}" for backend in MEASURED)) as server:
        server.first_jobs = server.jobs()
        threading.Thread(
            target=opmatrix, args=("manage", "shell", "-c", SPARE_THE_SLOW_JOBS), kwargs=server.variables
        ).start()
        yield server


@pytest.fixture(scope="module")
def measured_server(first_start):
    first_start.authorise()
    for suite, ops in (
        ("sweep", ["LSTM", "LeakyRelu"]),
        ("determinism", ["Exp"]),
        ("timing", ["Add", "Pow"]),
    ):
        first_start.http.post(
            "jobs/", json={"backend": "onnxruntime-cpu", "suite": suite, "ops": ops}
        ).raise_for_status()
    first_start.wait_for_jobs()
    return first_start


def point_at(page, op, backend):
    expect(page.locator("#chart image")).to_be_visible()
    page.locator("#chart").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """([op, backend]) => {
            const chart = document.getElementById('chart'), box = chart.getBoundingClientRect();
            const { customdata: links, hovertext } = chart.data[0], { xaxis, yaxis } = chart._fullLayout;
            const isWanted = (row) => (link, column) =>
                link.includes(op) && hovertext[row][column].includes(` on ${backend}<`);
            const row = links.findIndex((own, row) => own.some(isWanted(row)));
            return [
                box.x + xaxis._offset + xaxis.l2p(links[row].findIndex(isWanted(row))),
                box.y + yaxis._offset + yaxis.l2p(row),
            ];
        }""",
        [op, backend],
    )
    page.mouse.move(x, y)
    expect(page.locator(".hovertext")).to_contain_text(backend)
    return x, y


@pytest.mark.thorough
def test_the_page_shows_the_catalog_at_once_and_fills_in_by_itself(page, first_start):
    page.goto(first_start.url)
    expect(page.locator("#matrix")).to_contain_text("LayerNormalization")
    expect(page.locator(".progress", has_text=re.compile(r"conformance: [1-9].* / 2,228"))).to_be_visible(
        timeout=90_000
    )
    first_start.wait_for_jobs()
    for backend in MEASURED:
        expect(page.locator(f'[data-backend="{backend}"]')).to_contain_text(
            re.compile(r"3\d\d of 1,489 pairs run")
        )
    expect(page.locator("progress")).to_have_count(0)
    queued = {(job["backend"], job["suite"]) for job in first_start.first_jobs}
    left_out = {(backend, suite) for backend in MEASURED for suite in SUITES} - queued
    assert left_out == {("reference", "timing")}


@pytest.mark.thorough
def test_the_pages_show_what_onnxs_cases_miss(page, measured_server):
    page.goto(f"{measured_server.url}/findings/?kind=overclaim")
    expect(page.locator("#findings tr", has_text="LSTM").first).to_contain_text("Declared for float64")
    page.goto(f"{measured_server.url}/cells/onnxruntime-cpu/ai.onnx/LeakyRelu/?dtype=float64")
    expect(page.locator(".case").first).to_contain_text("loads under opset 18, and not under 19")
    page.goto(f"{measured_server.url}/numerics/")
    expect(page.locator("#NotNaN-onnxruntime-cpu")).to_contain_text(
        "(1.0, nan, 3.0, 2.0): strict nan, actual 3.0"
    )
    expect(page.locator("#ulps")).to_contain_text("LeakyRelu")
    page.goto(f"{measured_server.url}/determinism/")
    page.mouse.click(*point_at(page, "/Exp/", "onnxruntime-cpu"))
    expect(page.locator("#determinism")).to_contain_text(re.compile(r"observed in \d+ repeats"))


@pytest.mark.thorough
def test_the_cost_page_leads_from_a_measured_class_to_its_timings(page, measured_server):
    page.goto(f"{measured_server.url}/cost/")
    page.mouse.click(*point_at(page, "/Pow/", "onnxruntime-cpu"))
    expect(page.locator("h1")).to_contain_text("Pow")
    expect(page.locator("#chart .scatterlayer .trace")).not_to_have_count(0)
    page.get_by_role("link", name="Pow.float32.2^20").click()
    expect(page.locator("#chart .scatterlayer .point").first).to_be_visible()


@pytest.mark.thorough
def test_a_click_on_the_chart_leads_to_a_failing_case_and_a_command_that_reproduces_it(page, server):
    require_backend("onnxruntime-cpu")
    opmatrix("run", "onnxruntime-cpu", "--op=AveragePool", "--upload", **server.client_variables)
    page.goto(server.url)
    page.mouse.click(*point_at(page, "category=Convolution", "onnxruntime-cpu"))
    page.wait_for_url("**category=Convolution")
    page.locator("#matrix a[href*='/cells/onnxruntime-cpu/ai.onnx/AveragePool/']").click()
    expect(page.locator("h1")).to_contain_text("AveragePool on onnxruntime-cpu")
    case = page.locator(".case").first
    expect(case.locator("summary")).to_contain_text("fail")
    message = case.locator(".message").inner_text()
    assert "expected shape [1, 1, 3], got [1, 1, 2]" in message
    assert message in opmatrix(*shlex.split(case.locator(".command").first.inner_text())[1:]).stdout


@pytest.mark.thorough
def test_every_filter_lives_in_the_address(page, measured_server):
    page.goto(measured_server.url)
    page.get_by_label("Search ops").fill("max")
    page.keyboard.press("Enter")
    page.wait_for_url("**/?query=max&domain=ai.onnx")
    page.get_by_text("Filters").click()
    page.get_by_label("Type", exact=True).select_option("int16")
    page.wait_for_url("**dtype=int16")
    page.get_by_label("Support", exact=True).select_option("unsupported")
    page.wait_for_url("**support=unsupported")
    expect(page.locator("#matrix th[scope=row]")).to_have_text(["Max"])
    page.reload()
    page.get_by_label("Remove the filter unsupported in some type").click()
    page.wait_for_url("**dtype=int16")


PAGES = (
    "",
    "determinism/",
    "numerics/",
    "cost/",
    "timings/",
    "timings/compare/",
    "capabilities/",
    "findings/",
    "availability/?ops=Add",
    "check/",
    "search/?q=add",
    "runs/",
    "history/",
    "known-issues/",
    "jobs/",
    "workers/",
    "upload/",
    "ops/ai.onnx/Cast/",
    "compare/",
    "login/",
    "models/",
)
PAGES_OF_DATA = (
    "cells/onnxruntime-cpu/ai.onnx/AveragePool/",
    "backends/onnxruntime-cpu/",
    "cost/ai.onnx/Pow/",
    "runs/1/",
    "jobs/1/",
    "compare/?base=reference&head=onnxruntime-cpu",
)
REPEATS = "tr:nth-child(n + 6), tbody:nth-of-type(n + 5), .case:nth-child(n + 20)"
AXE = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter((fault) => ["serious", "critical"].includes(fault.impact))
    .map((fault) => `${fault.id}: ${fault.nodes[0].html}`)"""


@pytest.mark.thorough
def test_every_page_fits_a_phone_and_has_no_serious_accessibility_fault(page, measured_server):
    axe = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
    require(axe.exists(), "axe-core, which .ci/run installs,")
    log_in(page, measured_server, "/jobs/")
    expect(page.get_by_text("Log out")).to_be_visible()
    faults = {}
    for address in (*PAGES, *PAGES_OF_DATA):
        page.goto(f"{measured_server.url}/{address}")
        # Long tables repeat their rows, and would take axe minutes.
        page.evaluate("(rows) => document.querySelectorAll(rows).forEach((row) => row.remove())", REPEATS)
        page.evaluate(axe.read_text())
        for scheme, width in (("light", 1360), ("dark", 375)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 700})
            faults[address, scheme] = page.evaluate(AXE)
        if page.evaluate("document.documentElement.scrollWidth") != 375:
            faults[address] = "too wide"
    assert not any(faults.values()), [fault for fault in faults.items() if fault[1]]


@pytest.mark.thorough
def test_the_keyboard_alone_leads_from_any_page_to_an_ops_cases(page, measured_server):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    page.goto(f"{measured_server.url}/runs/")
    tab_to("[type=search]")
    page.keyboard.type("averagep\n")
    expect(page.locator("#matrix th[scope=row]")).to_have_text(["AveragePool", "GlobalAveragePool"])
    for link, then in (("#matrix tbody th a", "**/ops/**"), ("#answer h2 a", "**/cells/**")):
        tab_to(link)
        page.keyboard.press("Enter")
        page.wait_for_url(then)
    expect(page.locator("h1")).to_contain_text("AveragePool on")


@pytest.mark.thorough
def test_a_dropped_model_gets_its_verdicts(page, measured_server):
    page.goto(f"{measured_server.url}/check/")
    dropped = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "leaky.onnx"));
            return transfer;
        }""",
        list(one_op("LeakyRelu", "double", opset=21).SerializeToString()),
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    verdict = page.locator("#on-onnxruntime-cpu")
    expect(verdict).to_contain_text("blocked")
    expect(verdict).to_contain_text("Every need passes under opsets 16 to 18")
    verdict.get_by_role("link", name="Evidence").click()
    expect(page.locator(".case").first).to_contain_text("not under 19")


@pytest.mark.thorough
def test_the_api_is_browsable(page, server):
    page.goto(f"{server.url}/api/v1/docs/")
    expect(page.get_by_text("/api/v1/matrix/")).to_be_visible()


@pytest.mark.thorough
def test_the_printed_password_lets_the_admin_measure_again(page, measured_server):
    page.goto(f"{measured_server.url}/backends/reference/")
    page.get_by_text("Log in to measure again").click()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(measured_server.password())
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Measure again").click()
    expect(page.locator("progress")).to_be_visible()
    assert {job["suite"] for job in measured_server.jobs()[: len(SUITES)]} == set(SUITES)
    opmatrix("manage", "shell", "-c", SPARE_THE_SLOW_JOBS, **measured_server.variables)
    measured_server.wait_for_jobs()
    assert measured_server.get("runs/", backend="reference", suite="conformance")["count"] == 2


def log_in(page, server, then):
    page.goto(f"{server.url}/login/?next={then}")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(server.password())
    page.keyboard.press("Enter")


@pytest.mark.thorough
def test_a_file_is_previewed_imported_and_its_failure_marked_as_known(page, server):
    log_in(page, server, "/upload/")
    content = b"""<testsuite>
      <testcase name="test_tanh_f16"><failure/></testcase>
      <testcase name="test_relu_f32"><failure/></testcase>
    </testsuite>"""
    page.get_by_label("Files").set_input_files({"name": "j.xml", "mimeType": "text/xml", "buffer": content})
    page.get_by_label("Backend").fill("by-hand")
    page.get_by_label("Patterns").fill("test_{op}_{dtype}")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#outcome")).to_contain_text("Tanh")
    assert server.get("runs/", backend="by-hand")["count"] == 0
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="by-hand").click()
    page.get_by_role("link", name="Tanh fails").click()
    page.get_by_role("link", name="Tanh", exact=True).click()
    page.wait_for_url("**/cells/**")
    page.get_by_role("button", name="Mark as known").click()
    expect(page.locator("#known-issues")).to_contain_text("Matches 1 failing case")
    page.goto(f"{server.url}/faults/?backend=by-hand")
    page.get_by_role("link", name="Relu fails").click()
    page.get_by_role("button", name="Mark as known").click()
    page.get_by_role("link", name="Known issue").first.click()
    expect(page.locator("#known-issues")).to_contain_text("Relu fails")
    page.goto(f"{server.url}/history/")
    expect(page.locator("#chart .legendtext", has_text="by-hand")).to_be_visible()


@pytest.mark.thorough
def test_markup_in_a_name_stays_text_in_the_charts(page, server):
    name = '<a href="/x">Op</a>'
    results = result("a", op=name, dtype=name), result("b", op=name, dtype="int8")
    sent = report(*results, domain="com.acme", determinism=[{"op": name, "class": "Deterministic"}])
    server.http.post("runs/", json=sent).raise_for_status()
    for address, ticks in (("", ".ytick"), ("determinism/", ".xtick")):
        page.goto(f"{server.url}/{address}?domain=com.acme")
        point_at(page, "Op", "acme")
        expect(page.locator(".hovertext")).to_contain_text(name)
        expect(page.locator(ticks, has_text=name)).to_have_count(1)
        expect(page.locator("#chart a")).to_have_count(0)


@pytest.mark.thorough
def test_an_editor_picks_a_capability_and_the_matrix_follows(page, server):
    server.http.put("backends/has/declaration/", json=declaration("Relu", capabilities=["tensor-cores"]))
    server.http.put("backends/lacks/declaration/", json=declaration("Relu"))
    log_in(page, server, "/ops/ai.onnx/Relu/")
    page.get_by_role("link", name="Edit").click()
    page.locator(".select2-search__field").press_sequentially("tens")
    page.locator(".select2-results__option", has_text="tensor-cores").click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".messagelist")).to_contain_text("changed successfully")
    page.goto(f"{server.url}/?q=Relu&backend=has&backend=lacks")
    cells = page.locator("tr", has=page.get_by_role("link", name="Relu", exact=True)).locator("td")
    expect(cells).to_contain_text(["declared", "unavailable: needs the capability tensor-cores"])


@pytest.mark.thorough
def test_up_reads_onnx_runtimes_declaration_by_itself(measured_server):
    declaration = measured_server.get("backends/onnxruntime-cpu/declaration/")
    assert (declaration["complete"], declaration["target"]["versions"]) == (False, {"ai.onnx": "28"})
    assert measured_server.get("backends/onnxruntime-cpu/floor/")["missing"] == ["Constant"]
    assert measured_server.cell("Constant", "onnxruntime-cpu")["measured"] == "full"
    declared = {
        op: measured_server.cell(op, "onnxruntime-cpu", dtype="float64")["declared"]
        for op in ("LSTM", "Conv")
    }
    assert declared == {"LSTM": "full", "Conv": "none"}
