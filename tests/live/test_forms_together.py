"""Forms that arrive at the same moment on PostgreSQL, where writers do not take turns by themselves."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.live.server import Server
from tests.services import postgresql

pytestmark = pytest.mark.thorough

AT_ONCE = 4


def opened(admin, address):
    """Returns a function that sends the page's form with these fields."""
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', admin.get(address).text)
    sent = {name: html.unescape(value) for name, value in hidden}
    return lambda fields: admin.post(address, data=sent | fields)


def test_repeats_make_one_token_and_of_rival_edits_one_is_saved(tmp_path):
    with (
        postgresql() as database,
        Server(tmp_path, "--no-measure", "--no-worker", OPMATRIX_DATABASE_URL=database) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as admin,
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):
        opened(admin, "/login/")({"username": "admin", "password": server.password()})
        token = {"name": "ci", "scopes": "upload"}
        pages = pool.map(opened(admin, "/admin/catalog/token/add/"), [token] * AT_ONCE)
        assert len({re.search(r"opm_[\w-]+", page.text)[0] for page in pages}) == 1
        (address,) = re.findall(r'href="([^"]+)">ci<', admin.get("/admin/catalog/token/").text)
        edits = [token | {"backends": f"acme-{n}"} for n in range(AT_ONCE)]
        answers = list(pool.map(opened(admin, address), edits))
        assert sum(answer.is_redirect for answer in answers) == 1
        assert sum("While you were editing" in answer.text for answer in answers) == AT_ONCE - 1
