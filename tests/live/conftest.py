import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live.server import Server
from tests.support import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("idle"), "--no-measure", "--no-worker") as server:
        server.client_variables = server.authorise()
        yield server


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        # No name resolves, so that Chromium's own background calls go nowhere.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1360, "height": 900})
    problems = []

    def note_logged_error(message):
        if message.type == "error":
            problems.append(message.text)

    def note_exception(error):
        problems.append(error)

    def note_request_to_another_host(request):
        if re.match(r"https?://(?!127\.0\.0\.1:)", request.url):
            problems.append(request.url)

    page.on("console", note_logged_error)
    page.on("pageerror", note_exception)
    page.on("request", note_request_to_another_host)
    yield page
    page.close()
    assert problems == []
