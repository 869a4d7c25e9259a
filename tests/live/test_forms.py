"""Back, reload and a double click, on every form that writes."""

import json
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support import declaration, report, result

pytestmark = pytest.mark.thorough

SHORT_LIST = "?_changelist_filters=q%3DXor"  # to land on after saving, since a long one is slow to draw


def database(server):
    return closing(sqlite3.connect(server.variables["OPMATRIX_HOME"] / "opmatrix.sqlite3", timeout=30))


def rows(server, query):
    with database(server) as connection, connection:
        return connection.execute(query).fetchall()


@pytest.fixture(scope="module")
def cookies(browser, server):
    with browser.new_page() as page:
        page.goto(f"{server.url}/login/?next=/admin/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(server.password())
        page.keyboard.press("Enter")
        page.wait_for_url(f"{server.url}/admin/")
        return page.context.cookies()


@pytest.fixture
def page(page, cookies):
    page.context.add_cookies(cookies)
    return page


def double_click(page, server, button):
    """The database is busy meanwhile, so that the second click comes before the first is answered."""
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    with database(server) as connection:
        connection.execute("BEGIN IMMEDIATE")
        for _ in range(2):
            with page.expect_request(lambda request: request.method == "POST"):
                page.mouse.click(box["x"] + 5, box["y"] + 5)
            page.wait_for_timeout(100)


def choose(page, case):
    content = f'<testsuite><testcase name="{case}"/></testsuite>'.encode()
    page.get_by_label("Files").set_input_files({"name": "j.xml", "mimeType": "text/xml", "buffer": content})


def test_a_preview_says_when_the_form_no_longer_matches_it(page, server):
    outcome = page.locator("#outcome")
    page.goto(f"{server.url}/upload/")
    page.get_by_label("Backend").fill("previewed")
    choose(page, "test_relu")
    page.get_by_label("Base branch").fill("main")
    expect(outcome).to_have_text("")
    page.get_by_role("button", name="Preview").click()
    expect(outcome).to_contain_text("it stays out of the matrix")
    expect(outcome).not_to_contain_text("for its earlier values")
    page.get_by_label("Base branch").fill("")
    page.get_by_label("Version").fill("2")
    expect(outcome.get_by_text("for its earlier values")).to_have_count(1)

    held = []

    def hold(route):  # Playwright takes no built-in method as a handler
        held.append(route)

    page.route("**/upload/", hold)
    with page.expect_request("**/upload/"):
        page.get_by_role("button", name="Preview").click()
    page.get_by_label("Backend").fill("another")
    held[0].continue_()
    expect(outcome).to_contain_text("A preview.")
    expect(outcome).to_contain_text("for its earlier values")


def test_a_preview_warns_of_leaving_cases_without_scrolling(page, server):
    page.set_viewport_size({"width": 1360, "height": 900})
    page.goto(f"{server.url}/upload/")
    page.get_by_label("Backend").fill("replaced")
    choose(page, "test_relu")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="replaced").first).to_be_visible()
    choose(page, "test_tanh")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("1 will leave the matrix")).to_be_in_viewport(ratio=1)


def test_back_to_the_upload_form_does_not_offer_the_same_import_again(page, server, tmp_path):
    (tmp_path / "j.xml").write_text('<testsuite><testcase name="test_relu"/></testsuite>')
    page.goto(f"{server.url}/upload/")
    page.get_by_label("Backend").fill("gone-back")
    page.get_by_label("Files").set_input_files(tmp_path / "j.xml")
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Its gate").click()
    page.wait_for_url("**/compare/**")
    page.go_back()
    expect(page.get_by_label("Files")).to_have_value("")


def test_a_double_click_on_import_stores_one_run(page, server):
    page.goto(f"{server.url}/upload/")
    page.get_by_label("Backend").fill("by-hand")
    choose(page, "test_relu")
    double_click(page, server, page.get_by_role("button", name="Import"))
    expect(page.locator("#outcome")).to_contain_text("Imported.")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("Imported.")
    assert server.get("runs/", backend="by-hand")["count"] == 1
    expect(page.locator("#outcome")).to_contain_text("sent twice, and imported once")
    choose(page, "test_tanh")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("test_tanh")
    assert server.get("runs/", backend="by-hand")["count"] == 2
    choose(page, "test_relu")  # an earlier file, chosen again on purpose
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("Imported.")
    assert server.get("runs/", backend="by-hand")["count"] == 3


class Forms:
    """Fills in one form each, and returns its button. They are used in order, and build on each other."""

    def __init__(self, page, server):
        self.page, self.server = page, server

    def on_page(self, address, button):
        self.page.goto(f"{self.server.url}/{address}")
        return self.page.get_by_role("button", name=button, exact=True).first

    def newest(self, model):
        table = model.replace("/", "_") if "/" in model else f"catalog_{model}"
        return rows(self.server, f"SELECT max(id) FROM {table}")[0][0]

    def fill(self, address, button="Save", **fields):
        found = self.on_page(f"admin/{address}", button)
        enter(self.page, **fields)
        return found

    def add(self, model, **fields):
        return self.fill(f"{model if '/' in model else f'catalog/{model}'}/add/", **fields)

    def change(self, model, **fields):
        return self.fill(
            f"catalog/{model}/{self.newest(model.replace('contract', ''))}/change/{SHORT_LIST}", **fields
        )

    def delete(self, model):
        return self.fill(f"catalog/{model}/{self.newest(model)}/delete/", "Yes, I\u2019m sure")

    def act(self, model, action, query="", confirm=None, **fields):
        go = self.fill(f"catalog/{model}/?{query}", "Go", action=action)
        self.page.locator(".action-select").first.check()
        if not confirm:
            return go
        go.click()
        self.page.locator("[name=confirmed], [name=post]").wait_for(state="attached")
        enter(self.page, **fields)
        return self.page.get_by_role("button", name=confirm)


def enter(page, **fields):
    for name, value in fields.items():
        field = page.locator(f"#content [name='{name}']").first
        if value is True:
            field.check()
        elif field.evaluate("(field) => field.localName") == "select":
            field.select_option(value)
        else:
            field.fill(value)


PASSWORD = "a long enough one"
DECLARED = json.dumps(declaration("Relu"))
FORMS = {
    "add a domain": lambda forms: forms.add("domain", name="com.forms"),
    "add an op": lambda forms: forms.add("op", domain="com.forms", name="Fuse"),
    "change an op": lambda forms: forms.change("op", category="Fused"),
    "change a contract": lambda forms: forms.change("opcontract", cost_hint="Cheap"),
    "edit the list": lambda forms: forms.fill("catalog/opcontract/?q=Fuse", **{"form-0-cost_hint": "Medium"}),
    "set fields": lambda forms: forms.act("opcontract", "set_fields", "q=Fuse", "Save", side_effect="Pure"),
    "revert": lambda forms: forms.fill(f"catalog/opcontract/{forms.newest('op')}/history/", "Revert to this"),
    "adopt costs": lambda forms: forms.act("opcontract", "adopt_costs", "q=Fuse", "Save", backends=True),
    "add a capability": lambda forms: forms.add("capability", domain="com.forms", name="sm_90"),
    "change a capability": lambda forms: forms.change("capability", name="sm_100"),
    "delete a capability": lambda forms: forms.delete("capability"),
    "add a floor": lambda forms: forms.add("floor", domain="com.forms", name="core", ops="Fuse"),
    "change a floor": lambda forms: forms.change("floor", version="2"),
    "delete floors": lambda forms: forms.act("floor", "delete_selected", "name=core", "Yes"),
    "retire an op": lambda forms: forms.act("op", "retire", "q=Fuse", "Retire"),
    "adopt an op": lambda forms: forms.act("op", "adopt", "q=Novel"),
    "merge an op": lambda forms: forms.act("op", "merge", "q=Stray", "Save", into="Novel"),
    "change a domain": lambda forms: forms.change("domain", curated=True),
    "declare": lambda forms: forms.add("storeddeclaration", backend="forms", document=DECLARED),
    "change a backend": lambda forms: forms.change("backend", default_branch="main"),
    "mark a cell": lambda forms: forms.on_page("cells/forms/ai.onnx/Add/", "Mark as known"),
    "mark a fault": lambda forms: forms.on_page(f"faults/forms/{fault_of(forms.server)}/", "Mark as known"),
    "add a known issue": lambda forms: forms.add("knownissue", backend="forms", op="Mul", note="Slow"),
    "change a known issue": lambda forms: forms.change("knownissue", note="Slower"),
    "start jobs": lambda forms: forms.on_page("jobs/", "Start"),
    "cancel a job": lambda forms: forms.on_page(f"jobs/{forms.newest('job')}/", "Cancel"),
    "measure again": lambda forms: forms.on_page("backends/forms/", "Measure again"),
    "cancel jobs": lambda forms: forms.act("job", "cancel"),
    "retry a job": lambda forms: forms.on_page(f"jobs/{forms.newest('job')}/", "Retry"),
    "retry jobs": lambda forms: forms.act("job", "retry", "state__exact=cancelled"),
    "start jobs in the admin": lambda forms: forms.add("job", button="Start"),
    "measure a backend": lambda forms: forms.act("backend", "measure", "q=forms"),
    "measure its failures": lambda forms: forms.act("backend", "measure_failing", "q=forms"),
    "add a schedule": lambda forms: forms.add("schedule", name="Nightly"),
    "change a schedule": lambda forms: forms.change("schedule", at="03:00"),
    "run a schedule": lambda forms: forms.act("schedule", "run_now"),
    "forget a worker": lambda forms: forms.delete("worker"),
    "withdraw a run": lambda forms: forms.on_page(f"runs/{forms.newest('run')}/withdraw/", "Withdraw"),
    "withdraw runs": lambda forms: forms.act("run", "withdraw", "q=first", "Withdraw"),
    "change a token": lambda forms: forms.change("token", name="spare"),
    "revoke a token": lambda forms: forms.act("token", "revoke", "q=spare"),
    "add a group": lambda forms: forms.add("auth/group", name="readers"),
    "add a user": lambda forms: forms.add("auth/user", username="u", password1=PASSWORD, password2=PASSWORD),
}


def fault_of(server):
    return server.get("faults/", backend="forms", op="Tanh")[0]["id"]


def written(server):
    """What a form that was carried out again would add to."""
    tables = ["django_admin_log", "catalog_submission", "catalog_contractedit", "catalog_job"]
    return [rows(server, f"SELECT count(*) FROM {table}")[0][0] for table in tables]


def test_every_form_is_carried_out_once_through_a_double_click_a_reload_and_back(page, server):
    results = (
        result("a", "fail"),
        result("t", "error", op="Tanh"),
        result("n", op="Novel"),
        result("s", op="Stray"),
    )
    timings = [{"case": "add", "op": "Add", "samples": [1e-6] * 5}]
    for day, key in enumerate(("first", "second"), 1):
        sent = report(*results, slug="forms", day=day, key=key, suite="conformance", timings=timings)
        server.http.post("runs/", json=sent).raise_for_status()
    worker = {"Authorization": f"Bearer {server.token('worker')}"}
    offer = {"slug": "forms", "suites": ["conformance"], "place": "cpu", "version": "1"}
    beat = {"name": "gpu", "host": "gpu", "identity": "gpu", "offers": [offer]}
    for name, fill_in in FORMS.items():
        if "job" in name or "measure" in name:
            server.http.post("workers/heartbeat/", json=beat, headers=worker).raise_for_status()
        button = fill_in(Forms(page, server))
        before = written(server)
        with page.expect_event("load"):
            double_click(page, server, button)
        assert page.locator(".errorlist, .errornote, .messagelist .error").all_inner_texts() == [], name
        after = written(server)
        assert max(now - then for now, then in zip(after, before, strict=True)) == 1, name
        page.reload()
        with page.expect_event("load"):
            page.evaluate("setTimeout(() => history.back())")
        assert written(server) == after, name


def secret_shown(page):
    expect(page.locator("pre")).to_contain_text("opm_")
    return page.locator("pre").inner_text()


def test_a_new_token_is_made_once_and_its_secret_is_not_lost(page, server):
    double_click(page, server, Forms(page, server).add("token", name="once", scopes=True))
    secret = secret_shown(page)
    page.reload()
    assert rows(server, "SELECT count(*) FROM catalog_token WHERE name = 'once'") == [(1,)]
    assert secret_shown(page) == secret
    assert server.http.get("runs/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    page.go_back()
    expect(page.get_by_label("Name")).to_have_value("")


def save(page):
    with page.expect_event("load"):
        page.get_by_role("button", name="Save", exact=True).click()


def test_back_to_a_list_that_lost_a_row_gives_no_contract_its_neighbours_values(page, server):
    def contracts():
        return set(rows(server, "SELECT name, determinism, side_effect, cost_hint FROM catalog_op"))

    page.goto(f"{server.url}/admin/catalog/opcontract/?annotation=default")
    page.get_by_role("link", name="Abs", exact=True).click()
    enter(page, cost_hint="Unknown")
    save(page)
    page.go_back()
    page.go_back()
    before = contracts()
    enter(page, **{"form-0-cost_hint": "Unknown"})
    save(page)
    assert [name for name, *_ in contracts() - before] == ["Acos"]


@pytest.mark.parametrize(
    ("address", "table", "mine", "theirs", "later"),
    [
        ("opcontract", "op", {"cost_hint": "Medium"}, {"cost_hint": "Expensive"}, {"side_effect": "Atomic"}),
        ("op", "op", {"category": "Mine"}, {"category": "Theirs"}, {"description": "Later"}),
        ("token", "token", {"backends": "mine"}, {"backends": "theirs"}, {"name": "later"}),
    ],
)
def test_back_and_save_undoes_nobodys_edit(page, server, address, table, mine, theirs, later):
    if table == "token":
        server.token("upload")
    key = rows(
        server,
        "SELECT id FROM catalog_op WHERE name = 'Xor'"
        if table == "op"
        else "SELECT max(id) FROM catalog_token",
    )[0][0]
    url = f"{server.url}/admin/catalog/{address}/{key}/change/{SHORT_LIST}"
    with page.context.browser.new_page(storage_state=page.context.storage_state()) as other:
        for editor, fields in ((page, mine), (other, theirs)):
            editor.goto(url)
            enter(editor, **fields)
            save(editor)
    page.go_back()
    enter(page, **later)
    save(page)
    for name, value in (theirs | later).items():
        assert value in rows(server, f"SELECT {name} FROM catalog_{table} WHERE id = {key}")[0][0]


def test_back_and_save_puts_no_old_declaration_in_force(page, server):
    def declare(*ops):
        server.http.put("backends/copied/declaration/", json=declaration(*ops)).raise_for_status()

    declare("Add")
    original = Forms(page, server).newest("storeddeclaration")
    page.goto(f"{server.url}/admin/catalog/storeddeclaration/add/?copy={original}")
    enter(page, document=json.dumps(declaration("Add", "Mul")))
    save(page)
    declare("Add", "Mul", "Conv")
    page.go_back()
    save(page)
    expect(page.locator(".errorlist")).to_contain_text("Save again to replace that")
    assert "Conv" in json.dumps(server.get("backends/copied/declaration/"))


def test_back_to_a_list_ticks_no_other_row(page, server):
    page.goto(f"{server.url}/admin/catalog/op/?q=Reduce")
    page.locator(".action-select").first.check()
    page.goto(f"{server.url}/admin/")
    page.go_back()
    expect(page.locator(".action-select:checked")).to_have_count(0)
