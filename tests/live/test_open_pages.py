"""Pages that outlast an answer, a login or the server, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.models import one_op
from tests.support import eventually, report, result

pytestmark = pytest.mark.thorough


@pytest.fixture
def page(browser):
    """Failed requests are the subject here, so only a script's own errors fail a test."""
    context = browser.new_context()
    problems = []
    context.on("weberror", lambda error: problems.append(error.error))
    yield context.new_page()
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def job(server):
    server.http.post("runs/", json=report(result("a", dtype="float32"))).raise_for_status()
    secret = server.token("worker")
    headers = {"Authorization": f"Bearer {secret}"}
    offer = {"slug": "reference", "suites": ["laws"], "place": "cpu", "version": "1"}
    beat = {"name": "gpu-1", "host": "gpu-1", "identity": "gpu-1", "offers": [offer]}
    server.http.post("workers/heartbeat/", json=beat, headers=headers).raise_for_status()
    job = server.http.post("jobs/", json={"backend": "reference", "suite": "laws"}).json()["id"]
    server.http.post(f"jobs/{job}/claim/", json={"worker": "gpu-1"}, headers=headers).raise_for_status()
    return job


def log_in(page, server):
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", server.password())
    page.get_by_role("button", name="Log in").click()


def hold_next(page, address):
    """Keeps the next request to this address waiting, in the list that it returns."""
    held = []

    def hold(route):  # Playwright takes no built-in method as a handler
        held.append(route)

    page.route(address, hold, times=1)
    return held


def wait_until(page, check):
    """Playwright hands over its events only during a call of its own."""

    def has_happened():
        page.wait_for_timeout(1)
        return check()

    eventually(has_happened)


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def model(tmp_path, op):
    path = tmp_path / f"{op}.onnx"
    path.write_bytes(one_op(op).SerializeToString())
    return path


def test_a_slow_check_never_replaces_that_of_the_model_chosen_after_it(page, server, tmp_path):
    page.goto(f"{server.url}/check/")
    held = hold_next(page, "**/check/")
    page.set_input_files("#model", model(tmp_path, "Relu"))
    wait_until(page, lambda: held)
    page.set_input_files("#model", model(tmp_path, "Tanh"))
    expect(page.locator("#outcome h2").first).to_contain_text("Tanh.onnx")
    held[0].fulfill(content_type="text/html", body='<div id="outcome"><h2>Relu.onnx</h2></div>')
    page.evaluate("fetch('/healthz')")
    expect(page.locator("#outcome")).not_to_contain_text("Relu")


def test_a_slow_filter_never_takes_over_from_the_link_clicked_after_it(page, server, job):
    page.goto(f"{server.url}/findings/")
    held = hold_next(page, "**/findings/?*")
    page.select_option("[name=kind]", "floor")
    wait_until(page, lambda: held)
    page.route("**/api/v1/docs/", lambda route: route.fulfill(status=204))  # a link that is slow to lead away
    with page.expect_event("requestfailed", lambda request: "kind=floor" in request.url):
        page.get_by_role("link", name="API", exact=True).click(no_wait_after=True)
    held[0].abort()
    assert page.url == f"{server.url}/findings/"


def test_upload_keeps_its_files_through_a_login_and_shows_the_answer_to_import(page, server):
    page.goto(f"{server.url}/upload/")
    log_in(page, server)
    sent = b'<testsuite><testcase name="test_relu"/></testsuite>'
    page.get_by_label("Backend").fill("uploaded")
    page.set_input_files("#files", file("first.xml", sent))
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#outcome")).to_contain_text("A preview.")
    page.set_input_files("#files", file("second.xml", sent))
    expect(page.locator("#outcome")).to_be_empty()

    page.context.clear_cookies(name="opmatrix_session")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("Your login has expired, so nothing was done.")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in in a new tab").click()
    log_in(opened.value, server)
    expect(opened.value.locator("h1")).to_have_text("Upload")

    held = hold_next(page, "**/upload/")
    page.get_by_role("button", name="Import").click()
    wait_until(page, lambda: held)
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#outcome")).to_have_text("Importing…")
    held[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("Imported.")
    assert server.get("runs/", backend="uploaded")["count"] == 1


@pytest.mark.parametrize("cookies", [{"name": "opmatrix_session"}, {}], ids=["session", "all"])
def test_a_button_pressed_after_the_login_expired_leads_back_to_its_page(page, server, job, cookies):
    page.goto(f"{server.url}/login/?next=/jobs/{job}/")
    log_in(page, server)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.context.clear_cookies(**cookies)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    log_in(page, server)
    expect(page.get_by_role("status")).to_contain_text("Nothing was done")
    assert page.url == f"{server.url}/jobs/{job}/"
    expect(page.locator("h1 .mark")).to_have_text("running")


def test_the_api_page_shows_real_examples_and_sends_them(page, server):
    page.goto(f"{server.url}/api/v1/docs/#/jobs/jobs_create")
    expect(page.locator(".body-param__example")).to_contain_text('"backend": "acme-npu"')
    operation = page.locator("#operations-availability-availability_create")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("Gelu needs version 20 or later.")


OUTAGES = {
    "gone": lambda route: route.abort("connectionrefused"),
    "unavailable": lambda route: route.fulfill(status=503, json={"detail": "The database is away."}),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_jobs_page_says_when_the_server_is_away_and_catches_up(page, server, job, outage):
    page.clock.install()
    page.goto(f"{server.url}/jobs/{job}/")
    page.route("**/pulse/", OUTAGES[outage])
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering.")
    expect(page.locator("h1 .mark")).to_have_text("running (last known)")
    expect(page.locator("progress")).to_be_hidden()
    page.unroute("**/pulse/")
    page.clock.fast_forward(5000)
    expect(page.locator("h1 .mark")).to_have_text("running")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_page_says_when_it_has_news_that_it_cannot_fetch(page, server, job):
    page.goto(f"{server.url}/runs/")
    page.route("**/runs/", OUTAGES["unavailable"])
    server.http.post("runs/", json=report(result("a"), slug="newer")).raise_for_status()
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering.")


def test_an_older_pulse_never_overwrites_the_content_fetched_after_it(page, server, job):
    pulse = {"stamp": "older", "jobs": [{"id": job, "done": 0, "total": 0, "text": "queued"}], "log": "older"}
    page.route("**/pulse/", lambda route: route.fulfill(json=pulse), times=1)
    pulses = []
    page.on("request", lambda request: "pulse" in request.url and pulses.append(request))
    page.route("**/pulse/", lambda route: route.fallback() if len(pulses) < 2 else None)
    page.goto(f"{server.url}/jobs/{job}/")
    wait_until(page, lambda: len(pulses) == 2)
    assert page.inner_text("#log") == "Nothing yet."
    assert "queued" not in page.inner_text(".progress")
