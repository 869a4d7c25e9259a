"""The pages as a reader meets them, in a browser, with the sample reports loaded."""

import gzip
import json
import re

import pytest
from playwright.sync_api import expect

from tests.live.server import Server
from tests.server.test_timings import timed, timing
from tests.support import declaration, report, result, sample

pytestmark = pytest.mark.thorough

BOTH = "backend=onnxruntime-cpu&backend=openvino-cpu"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
TYPES = ("float32", "float16", "bfloat16", "float64", "int8", "int64", "uint8", "bool")


def upload(server, document):
    server.http.post("runs/", json=document).raise_for_status()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("reading"), "--no-measure", "--no-worker") as server:
        server.authorise()
        for path in sorted(sample("reports").iterdir()):
            upload(server, json.loads(gzip.decompress(path.read_bytes())))
        claimed = {"name": "Conv", "dtypes": ["float32", "float64"]}
        server.http.put(
            "backends/onnxruntime-cpu/declaration/", json=declaration(claimed, "ReduceL2")
        ).raise_for_status()
        server.http.post("jobs/", json={"backend": "reference"}).raise_for_status()
        server.http.post("jobs/1/cancel/").raise_for_status()
        for number in range(20):
            cases = [
                result(f"{op} {dtype}", op=f"Op{op:02}", dtype=dtype) for op in range(12) for dtype in TYPES
            ]
            upload(server, report(*cases[number:], slug=f"long-runtime-{number}", domain="many"))
        yield server


@pytest.fixture(scope="module")
def behaviour(site):
    """Timings and observations, in suites that add no results."""
    quick = timing("Transpose", 1e-6), timing("Relu", 1e-3), timing("Relu", 0.1, dtype="float16")
    noisy = timing("Sub", 1e-3, spread=0.3)
    usual = timing("Add", 1e-3), timing("Conv", 1e-3), timing("MatMul", 0.1)
    upload(site, timed(*usual, *quick, noisy, slug="quick"))
    upload(site, timed(*usual, timing("Transpose", 1e-2), timing("Sub", 1e-3), slug="slow"))
    racing = {
        "class": "NonDeterministic",
        "dtype": "float32",
        "detail": "It was 1.5 in one run and 2.5 in another.",
    }
    observed = [{"op": op, "case": f"{op}.repeated", **racing} for op in ("ScatterND", "RandomNormal")]
    probe = {
        "flag": "NotNaN",
        "op": "Relu",
        "observed": True,
        "case": "nan",
        "witness": "strict nan, actual 0",
    }
    cases = result("ScatterND.repeated", op=None), result("nan", op=None)
    upload(site, report(*cases, slug="quick", suite="probes", determinism=observed, fast_math=[probe]))
    return site


def visit(page, site, address, size=DESKTOP):
    page.set_viewport_size(size)
    page.goto(f"{site.url}/{address}")


def row(page, op):
    return page.locator("tbody tr", has=page.get_by_role("link", name=op, exact=True))


def is_on_screen(page, locator):
    box = locator.bounding_box()
    size = page.viewport_size
    return box["y"] + box["height"] <= size["height"] and box["x"] + box["width"] <= size["width"]


def test_the_first_screen_says_what_it_is_who_runs_more_and_ten_ops_types(page, site):
    visit(page, site, "")
    expect(page.locator("h1")).to_have_text("Which ONNX ops work on which backend")
    expect(page.locator(".headline")).to_have_text(["1,137 of 1,489 pairs run", "1,286 of 1,489 pairs run"])
    expect(page.locator(".card .suites")).to_have_text(["From conformance, sweep"] * 2)
    assert is_on_screen(page, page.locator("#matrix tr:has(td)").nth(9))
    expect(page.locator("[type=search]")).to_have_count(1)
    expect(row(page, "Add").get_by_role("img", name="int64 narrowed", exact=True)).to_have_count(1)
    expect(row(page, "Unsqueeze")).to_contain_text("axes must be constant")
    expect(row(page, "Add").locator(".claim")).to_have_count(0)
    expect(row(page, "Conv")).to_contain_text("⚑ overclaim")
    expect(page.locator("#chart .ytick", has_text="Linear algebra")).to_be_visible()


def test_twenty_backends_fit_the_first_screen_with_the_best_first(page, site):
    visit(page, site, "?domain=many")
    expect(page.locator(".card").last).to_contain_text("long-runtime-19")
    assert is_on_screen(page, page.locator("#matrix tr:has(td)").nth(9).locator("td").last)
    expect(page.locator("#matrix thead th").last.locator("abbr")).to_have_text(["f32", "float", "int"])


def test_back_shows_the_choice_that_goes_with_the_numbers(page, site):
    visit(page, site, "?dtype=float32")
    score = page.locator(".headline").first
    first = score.inner_text()
    page.get_by_text("Filters").click()
    page.get_by_label("Type", exact=True).select_option("float16")
    expect(score).not_to_have_text(first)
    second = score.inner_text()
    page.get_by_role("link", name="Runs").click()
    for dtype, text in (("float16", second), ("float32", first)):
        page.go_back()
        expect(score).to_have_text(text)
        expect(page.locator("[name=dtype]")).to_have_value(dtype)


@pytest.mark.parametrize("address", ["", "findings/", "history/", "numerics/"])
def test_changing_a_select_by_keyboard_keeps_the_focus(page, site, address):
    visit(page, site, f"{address}?dtype=float32")
    page.evaluate("document.querySelector('.more')?.setAttribute('open', '')")
    page.locator("[name=dtype]").focus()
    for dtype in ("float16", "bfloat16"):
        page.keyboard.press("ArrowDown")
        page.wait_for_url(f"**dtype={dtype}*")
        expect(page.locator("[name=dtype]")).to_be_focused()


def test_a_chosen_type_replaces_the_one_in_the_box_and_escape_folds_the_filters(page, site):
    visit(page, site, "?query=conv type:float16")
    page.get_by_text("Filters").click()
    page.get_by_label("Type", exact=True).select_option("float64")
    page.wait_for_url("**query=conv&**dtype=float64")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Type", exact=True)).to_be_hidden()


def test_what_is_typed_while_the_page_loads_stays(page, site):
    page.add_init_script(
        "addEventListener('load', () => (document.querySelector('[name=query]').value = 'co'))"
    )
    visit(page, site, "")
    expect(page.locator("#chart .ytick").first).to_be_attached()
    expect(page.get_by_label("Search ops")).to_have_value("co")


def test_a_run_that_arrives_leaves_the_focus_where_it_was(page, site):
    upload(site, report(result("a"), domain="live"))
    visit(page, site, "?domain=live")
    link = page.locator("#matrix td a").first
    link.focus()
    upload(site, report(result("a"), result("b", op="Sub"), domain="live"))
    expect(page.locator(".headline")).to_have_text("2 of 2 ops run")
    expect(link).to_be_focused()


def test_a_query_is_corrected_by_a_click(browser, site):
    page = browser.new_page()  # not the usual one, which takes the 400 for a fault
    visit(page, site, "")
    page.get_by_label("Search ops").fill("scan openvino-cpu:bugy")
    page.keyboard.press("Enter")
    expect(page.locator(".mistake mark")).to_have_text("bugy")
    page.locator(".mistake a").click()
    expect(page.locator("#matrix th[scope=row]")).to_have_text(["Scan"])
    page.close()


def test_a_filtered_cell_speaks_only_of_its_type_however_that_is_spelt(page, site):
    visit(page, site, "cells/openvino-cpu/ai.onnx/Add/?dtype=fp16")
    expect(page.locator("#answer")).to_contain_text("Works in float16")
    assert not re.search("failing|narrowed|buggy", page.locator("main").inner_text(), re.IGNORECASE)
    for address in (
        "",
        "cells/openvino-cpu/ai.onnx/Add/",
        "ops/ai.onnx/Add/",
        "findings/",
        "numerics/",
        "cost/",
    ):
        visit(page, site, f"{address}?dtype=flaot32")
        expect(page.locator(".notice").first).to_contain_text("Did you mean float32?")


def test_a_number_opens_just_as_many(page, site):
    visit(page, site, "?dtype=float64&query=conv")
    link = page.get_by_role("link", name=re.compile(r"\d+ finding"))
    words = link.inner_text().removeprefix("⚑ ")
    link.click()
    expect(page.locator("#found")).to_have_text(f"{words}, in 1 group by op and kind")

    visit(page, site, "cells/onnxruntime-cpu/ai.onnx/LogSoftmax/")  # its lowered cases fail too
    link = page.locator("#answer").get_by_role("link", name=re.compile(r"\d+ fail"))
    count = int(re.search(r"\d+", link.inner_text())[0])
    link.click()
    page.wait_for_url("**outcome=fail")
    expect(page.locator(".case")).to_have_count(count)

    visit(page, site, "")
    page.locator("[data-backend=openvino-cpu]").get_by_role("link", name="28 broken").click()
    page.wait_for_url("**support=broken")
    expect(page.locator("#matrix i.broken")).to_have_count(28)

    visit(page, site, "backends/openvino-cpu/cases/?dtype=int8&opset=12&q=maxpool")
    names = page.locator(".case summary code").all_text_contents()
    assert names and all(name.startswith("MaxPool-12.int8") for name in names)


def test_an_op_leads_with_the_answer_and_then_the_first_failure_with_its_commands(page, site):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, site, f"?query=add type:int64 opset:17&{BOTH}")
    page.locator("#matrix").get_by_role("link", name="Add", exact=True).click()
    answers = ["Works in int64 under opset 17", "Narrowed in int64 under opset 17"]
    expect(page.locator("#answer .card")).to_contain_text(answers)
    assert is_on_screen(page, page.locator(".case .message"))
    page.get_by_role("button", name="Copy: Run this case again").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert "--case=Add-14.int64.vector.wide" in page.evaluate("navigator.clipboard.readText()")


def test_repeated_failures_fold_up(page, site):
    visit(page, site, "cells/openvino-cpu/ai.onnx/Scan/?outcome=fail")
    assert page.locator(".case").count() == 100 and page.locator(".case:visible").count() < 5


def test_numerics_shows_a_failure_that_has_no_error_in_ulps(page, site):
    visit(page, site, "numerics/?backend=openvino-cpu")
    expect(row(page, "LogSoftmax")).to_contain_text("a case fails")


def test_cost_keeps_every_flagged_op_and_parts_dearer_from_cheaper(page, behaviour):
    visit(page, behaviour, "cost/?differences=1")
    dearer, cheaper = (
        page.locator("#costs tbody", has_text=f"{word} than the hint").last for word in ("Dearer", "Cheaper")
    )
    expect(page.locator("#costs tbody").first).to_contain_text(
        re.compile("Dearer.*Relu.*far dearer than the hint in float16", re.DOTALL)
    )
    expect(cheaper).to_contain_text("Conv")
    expect(dearer).not_to_contain_text("Conv")
    visit(page, behaviour, "cost/?backend=quick")
    assert not re.search(r"\d \d+ Cheap", page.locator(".card .counts").inner_text())
    expect(row(page, "Transpose")).to_contain_text("too quick to have moved its data")
    expect(row(page, "Add")).to_contain_text("100% of Add's")
    expect(row(page, "Sub")).to_contain_text("too noisy")


def test_timings_are_compared_only_beyond_their_noise(page, behaviour):
    visit(page, behaviour, "timings/compare/?head=quick&base=slow")
    expect(page.locator("#ratios tr", has_text="Transpose")).to_contain_text("10,000× faster")
    expect(page.locator("#ratios tr", has_text="Sub")).to_contain_text("too noisy")
    visit(page, behaviour, "cost/ai.onnx/Transpose/")
    expect(page.locator("#faster")).to_contain_text("quick is faster; slow is 10,000× slower")


def test_a_race_has_its_own_colour_and_every_witness_leads_to_its_case(page, behaviour):
    visit(page, behaviour, "determinism/?differences=1")
    colours = {
        row(page, op).locator(".cell .dot").evaluate("(dot) => getComputedStyle(dot).backgroundColor")
        for op in ("ScatterND", "RandomNormal")
    }
    assert len(colours) == 2
    row(page, "ScatterND").locator(".cell a").click()
    page.get_by_role("link", name="ScatterND.repeated").click()
    expect(page.locator("#witnesses")).to_contain_text("1.5 in one run and 2.5 in another")
    expect(page.locator(".case")).to_have_count(1)
    visit(page, behaviour, "numerics/")
    expect(page.locator("main")).to_contain_text("“Not stated” means")
    page.locator("#NotNaN-quick").get_by_role("link", name="nan").click()
    expect(page.locator("#witnesses")).to_contain_text("strict nan, actual 0")


def test_every_search_takes_parts_of_names_and_commas(page, behaviour):
    for address, text, table, names in (
        ("findings/", "Reduce", "#findings", {"ReduceL2", "ReduceSum"}),
        ("timings/", "Conv, MatMul", "#timings", {"Conv", "MatMul"}),
        ("cost/", "Conv, MatMul", "#costs", {"Conv", "MatMul"}),
    ):
        visit(page, behaviour, address)
        page.locator("[type=search]").fill(text)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**{text[-4:]}*")
        linked = set(page.locator(f"{table} a").all_inner_texts())
        assert linked >= names and "Add" not in linked


def test_a_floor_is_explained_and_a_backend_without_a_declaration_gets_no_zero(page, site):
    floors = [{"name": "core", "ops": ["Add"], "backends": ["silent"]}]
    site.http.put(
        "domains/held/", json={"format": 1, "ops": [{"name": "Add"}], "floors": floors}
    ).raise_for_status()
    upload(site, report(result("a"), result("b", lowered=True), slug="silent", domain="held"))
    visit(page, site, "?domain=held")
    expect(page.locator(".card")).not_to_contain_text("declared")
    page.locator(".card").get_by_role("link", name="silent").click()
    for words in (
        "has sent no declaration",
        "A floor is a list",
        "atomic opset: the ops that",
        "rewritten as simpler ops",
    ):
        expect(page.locator("main")).to_contain_text(words)


def test_a_phone_shows_the_first_row_and_says_what_is_off_to_the_right(page, site):
    visit(page, site, "", PHONE)
    assert is_on_screen(page, page.locator("#matrix tr:has(td)").first.locator("td .marks").first)
    page.get_by_role("button", name="1 more column →").click()
    expect(page.locator("#matrix thead").get_by_text("openvino-cpu")).to_be_in_viewport()
    for address, cell in (("findings/", "#findings td:last-child"), ("jobs/", "td[data-label=State]")):
        visit(page, site, address, PHONE)
        box = page.locator(cell).first.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
