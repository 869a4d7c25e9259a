"""`opmatrix faults` and `opmatrix site`, with no server."""

import json
import re
import shutil
import subprocess
from html import unescape
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from project.site_folder import check_folder, write_folder
from runners.errors import CannotDo
from runners.fleet.client import Client
from tests.models import one_op
from tests.support import ROOT, opmatrix, report, result, sample

ODD_OPS = ("../up", "Case", "case", "a b?#%<i>")


def saved(folder, name, document):
    (folder / name).write_text(json.dumps(document))
    return folder / name


def chart_links(text):
    figures = map(json.loads, re.findall(r'id="chart-figure"[^>]*>(.*?)</script>', text))
    targets = [trace.get("customdata") for figure in figures for trace in figure["data"]]
    return filter(None, re.findall(r'"([^"]*)"', json.dumps(targets)))  # a blank tile leads nowhere


def dead_links(site):
    found = set()
    for page in site.rglob("*.html"):
        text = page.read_text()
        links = re.findall(r'<[^<>]* (?:[a-z-]*href|src|action|data-bundle)="([^"]*)"', text)
        for link in {*map(unescape, links), *chart_links(text)}:
            file, _, anchor = link.partition("#")
            target = page.parent / unquote(file) if file else page
            is_within = site.resolve() in target.resolve().parents and target.is_file()
            if not link.startswith("https://") and not (
                link and is_within and (not anchor or f'id="{anchor}"' in text)
            ):
                found.add((str(page.relative_to(site)), link))
    return found


def assert_stands_alone(site):
    assert dead_links(site) == set()
    for page in site.rglob("*.html"):
        leftovers = re.findall(r"Log in|\b[Jj]obs?\b|csrf|data-pulse|--upload|/api/", page.read_text())
        assert leftovers == [], page


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Of a pull request's reports, and with a server's settings around."""
    folder = tmp_path_factory.mktemp("site")
    cases = [
        *(result(f"{op}{dtype}", op=op, dtype=dtype) for op in ODD_OPS for dtype in ("float32", "int8")),
        result("blur", "pass", "blur", dtype="float32"),
        result("blur8", "fail", "blur", dtype="int8", message="Output 0: expected 1, got 2"),
        result("crop", "unsupported", "crop", dtype="float32"),
    ]
    timings = [
        {"case": f"t{size}", "op": "blur", "dtype": "float32", "size": size, "bytes": size, "samples": [1e-3]}
        for size in (10, 1000)
    ]
    repeats = [{"op": "blur", "class": "NonDeterministic", "case": "blur"}]
    sent = report(
        *cases, domain="com.acme", branch="fix", base_branch="main", timings=timings, determinism=repeats
    )
    (folder / "tmp").mkdir()
    settings = {"OPMATRIX_DATABASE_URL": f"sqlite:///{folder}/own.db", "OPMATRIX_REQUIRE_LOGIN": 1}
    finished = opmatrix(
        "site",
        saved(folder, "report.json", sent),
        "--out",
        folder / "deep" / "site",
        OPMATRIX_HOME=folder / "home",
        TMPDIR=folder / "tmp",
        **settings,
    )
    assert finished.returncode == 0 and "Pages [" in finished.stderr, finished.stderr
    return folder / "deep" / "site"


@pytest.mark.thorough
def test_a_site_stands_alone_and_leaves_no_database(site):
    assert_stands_alone(site)
    folder = site.parents[1]
    assert sorted(path.name for path in folder.iterdir()) == ["deep", "report.json", "tmp"]
    assert list((folder / "tmp").iterdir()) == []
    assert len({path.name.lower() for path in site.glob("domains/com.acme/ops/*")}) == len(ODD_OPS) + 2


@pytest.mark.thorough
def test_a_reader_searches_filters_and_copies_from_a_file(site, page):
    page.goto((site / "index.html").as_uri())
    rows = page.locator("#matrix tr[data-names]:visible")
    expect(rows).to_have_count(6)
    expect(page.locator("#chart .main-svg").first).to_be_attached()
    page.get_by_label("Find an op").fill("BLU")
    expect(rows).to_have_count(1)
    page.get_by_label("Type", exact=True).select_option("int8")
    expect(rows).to_contain_text(["broken"])
    page.get_by_label("Type", exact=True).select_option("float32")
    expect(rows).to_contain_text(["works"])
    rows.locator("td a").click()
    page.get_by_role("link", name="blur gives wrong results").click()
    page.get_by_role("button", name="Copy a bug report").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.get_by_label("Find an op").fill("crop")
    page.keyboard.press("Enter")
    expect(rows).to_contain_text(["crop"])
    for name in ("Determinism", "Cost"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#chart .main-svg").first).to_be_attached()


@pytest.mark.thorough
def test_the_samples_make_a_whole_site(tmp_path):
    finished = opmatrix("site", *sample("reports").glob("*.json.gz"), "--out", tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert_stands_alone(tmp_path)
    assert "<b>1,286</b> of 1,489" in (tmp_path / "index.html").read_text()
    assert "axes must be constant" in (tmp_path / "backends/openvino-cpu/support.md").read_text()


@pytest.mark.thorough
def test_without_files_the_site_is_of_the_database(server, tmp_path):
    sent = saved(tmp_path, "report.json", report(result("t", "fail"), slug="stored"))
    assert opmatrix("upload", sent, **server.client_variables).returncode == 0
    client = Client(server.url, server.client_variables["OPMATRIX_TOKEN"])
    receipt = client.watch_model("team/unreleased #2", one_op().SerializeToString())
    assert "unreleased #2" in server.http.get(receipt["url"]).text
    finished = opmatrix("site", "--out", tmp_path / "site", **server.variables)
    assert finished.returncode == 0, finished.stderr
    assert_stands_alone(tmp_path / "site")
    assert "Add fails" in (tmp_path / "site/backends/stored/index.html").read_text()
    assert not any("unreleased" in file.read_text() for file in (tmp_path / "site").rglob("*.html"))


def test_only_a_sites_own_files_are_ever_replaced(tmp_path):
    site = tmp_path / "site"
    write_folder(site, [("index.html", b"1"), ("old/page.html", b"1")])
    (site / "CNAME").write_text("mine")
    check_folder(site)
    write_folder(site, [("index.html", b"2")])
    assert sorted(path.name for path in site.iterdir()) == [
        ".nojekyll",
        ".opmatrix-site",
        "CNAME",
        "index.html",
    ]
    with pytest.raises(CannotDo, match="CNAME"):
        write_folder(site, [("index.html", b"3"), ("CNAME", b"theirs")])
    assert ((site / "CNAME").read_text(), (site / "index.html").read_text()) == ("mine", "2")
    with pytest.raises(CannotDo, match="did not write"):
        check_folder(tmp_path)


@pytest.mark.thorough
def test_faults_takes_the_newest_run_with_its_shards_and_later_partial_runs(tmp_path):
    reports = [
        report(result("gone", "fail", "Abs"), day=1),
        report(result("a", "fail", "Add"), day=2, key="k", shard=1, shards=2, attempt=2),
        report(result("m", "fail", "Mul"), result("r", "fail", "Relu"), day=2, key="k", shard=2, shards=2),
        report(result("m", "pass", "Mul"), day=3, partial=True),
        report(result("x", "pass", "Neg"), day=4, key="unfinished", shard=1, shards=2),
        report(result("a", "pass", "Add"), day=5, key="k", shard=1, shards=2),
    ]
    paths = [saved(tmp_path, f"{index}.json", sent) for index, sent in enumerate(reports)]
    found = json.loads(opmatrix("faults", *paths[::-1], "--json", OPMATRIX_HOME=tmp_path / "home").stdout)
    assert [fault["ops"] for fault in found] == [["Add"], ["Relu"]]
    assert opmatrix("faults", *paths, "--show", found[1]["id"]).stdout.startswith("# Relu fails")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("name", ["ci.md", "site.md"])
def test_the_manuals_workflows_pass_actionlint(name):
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=ROOT / ".venv/conda/bin")
    if not actionlint:
        pytest.skip("actionlint is missing")
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)[1]
    finished = subprocess.run([actionlint, "-"], input=workflow, capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (0, "")
