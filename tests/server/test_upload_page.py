"""What the Upload page says about a file of results."""

from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.models import Run


def send(client, tests, failure="", **fields):
    cases = "".join(f'<testcase name="test_add_{test}">{failure}</testcase>' for test in tests)
    file = SimpleUploadedFile("junit.xml", f"<testsuite>{cases}</testsuite>".encode())
    return client.post("/upload/", {"file": file, "backend": "acme", **fields}).text


def test_the_preview_lists_every_case_that_a_second_file_would_take_out(admin_client):
    send(admin_client, range(15), store="")
    preview = send(admin_client, [0])
    assert "The 14 cases of acme that would leave the matrix" in preview
    assert all(f"<li><code>test_add_{test}</code></li>" in preview for test in range(1, 15))
    assert "leave the matrix" not in send(admin_client, [0], partial="1")


def test_a_pull_requests_file_links_to_its_run_and_its_gate(api, admin_client):
    send(admin_client, [0], store="", pattern="test_{op}_0")
    assert 'name="base_branch"' in admin_client.get("/upload/").text
    fields = {"failure": "<failure/>", "base_branch": "main", "pattern": "test_{op}_0"}
    assert "would be: <b>fail</b>" in send(admin_client, [0], **fields)
    page = send(admin_client, [0], store="", **fields)
    run = Run.objects.get(base_branch="main").pk
    assert f'href="/runs/{run}/"' in page and f'href="/compare/?head={run}">Its gate: <b>fail</b>' in page
    assert api.score()[0] == "full"


def test_a_file_whose_run_was_withdrawn_can_be_imported_again(api, admin_client):
    def send():
        file = SimpleUploadedFile("j.xml", b'<testsuite><testcase name="test_add"/></testsuite>')
        form = {"csrfmiddlewaretoken": "a" * 64, "store": "1", "backend": "acme", "file": file}
        admin_client.post("/upload/", form)
        return [run["id"] for run in api.get("runs/").json()["results"]]

    (first,) = send()
    assert send() == [first]
    api.delete(f"runs/{first}/")
    assert len(send()) == 1
