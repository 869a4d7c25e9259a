import re
import ssl

import httpx
import pytest

from runners.errors import CannotDo
from runners.fleet.broker import make_app
from tests.live.server import Server
from tests.services import Redis, certificate, free_port, listens, running
from tests.support import ROOT, eventually, opmatrix, program, report, result


def reaches(url, monkeypatch):
    monkeypatch.setenv("OPMATRIX_BROKER_URL", url)
    with make_app().connection_for_write() as connection:
        try:
            return bool(connection.ensure_connection(max_retries=0))
        except Exception as error:
            assert "CERTIFICATE_VERIFY_FAILED" in str(error)
            return False


@pytest.mark.parametrize(("made_for", "is_right"), [("127.0.0.1", True), ("127.0.0.2", False)])
def test_rediss_verifies_the_certificate_and_its_name(tmp_path, monkeypatch, made_for, is_right):
    (file, key) = certificate(tmp_path, made_for)
    port = free_port()
    flags = ("--port", 0, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", key)
    with Redis(tmp_path, *flags, "--tls-auth-clients", "no", port=port):
        url = f"rediss://127.0.0.1:{port}/0"
        assert not reaches(url, monkeypatch)
        assert reaches(f"{url}?ssl_ca_certs={file}", monkeypatch) == is_right
        with pytest.raises(CannotDo, match="always verifies"):
            reaches(f"{url}?ssl_cert_reqs=none", monkeypatch)


@pytest.mark.thorough
def test_it_works_behind_the_manuals_proxy(tmp_path):
    (file, key) = certificate(tmp_path)
    port = free_port()
    public = f"https://127.0.0.1:{port}"
    with Server(tmp_path, command="web", OPMATRIX_PUBLIC_URL=public) as server:
        checked = opmatrix("manage", "check", "--deploy", **server.variables)
        assert "no issues (0 silenced)" in checked.stdout, checked.stderr
        site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
        ours = {"443": f"127.0.0.1:{port}", "/etc/ssl/ops.pem": file, "/etc/ssl/ops.key": key}
        for theirs, value in {"http://127.0.0.1:8000": server.url, **ours}.items():
            site = site.replace(f" {theirs}", f" {value}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
        settings = f"pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
        (tmp_path / "nginx.conf").write_text(f"daemon off; master_process off; {settings}")
        nginx = [program("nginx", folders=["/usr/sbin"]), "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]
        trust = ssl.create_default_context(cafile=file)
        with running(nginx), httpx.Client(base_url=public, verify=trust, trust_env=False) as browser:
            eventually(lambda: listens(port))
            form = {"username": "admin", "password": server.password()}
            form["csrfmiddlewaretoken"] = browser.get("/login/").cookies["opmatrix_csrf"]
            login = browser.post("/login/", data=form, headers={"Origin": public})
            assert (login.status_code, "Secure" in login.headers["Set-Cookie"]) == (302, True)
            token = {"Authorization": f"Bearer {server.token('upload')}"}
            stored = browser.post("/api/v1/runs/", json=report(result("a")), headers=token)
            assert stored.json()["url"] == f"{public}/runs/1/"
        assert server.http.get(f"{server.url}/runs/").headers["Location"] == f"{public}/runs/"
        assert server.http.get(f"{server.url}/healthz").status_code == 200
