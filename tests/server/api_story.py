"""The requests that the API page shows: one team's use of every route, in an order that works."""

from catalog.models import WatchedModel
from tests.models import one_op

NPU = "acme-npu"
DOMAIN = {
    "format": 1,
    "capabilities": [{"name": "sm_80"}, {"name": "sm_90", "implies": ["sm_80"]}],
    "type_capabilities": {"bfloat16": ["sm_80"]},
    "ops": [
        {
            "name": "RowSum",
            "category": "Reductions",
            "versions": [{"since": 1, "dtypes": ["float32", "bfloat16"]}],
            "contract": {"determinism": "Deterministic", "side_effect": "Pure"},
        }
    ],
}
CONTRACT = {"determinism": "Deterministic", "side_effect": "Pure", "cost_hint": "Cheap"}
DECLARATION = {
    "format": 1,
    "version": "2.3.0",
    "target": {"versions": {"ai.onnx": "21"}},
    "opsets": [
        {
            "domain": "ai.onnx",
            "version": 21,
            "role": "atomic",
            "ops": ["Add", "Relu", {"name": "Conv", "dtypes": ["float32", "float16"], "note": "2-D only"}],
        }
    ],
}
WRONG = "3 of 25 values differ, by at most 0.25"
JUNIT = """<testsuite name="kernels" tests="2">
  <testcase name="test_Relu_float32" time="0.02"/>
  <testcase name="test_Relu_float16" time="0.02"><failure message="2 of 60 values differ"/></testcase>
</testsuite>"""
ISSUE = {
    "backend": NPU,
    "op": "Conv",
    "case": "conv_padded_float16",
    "link": "https://bugs.example.com/npu/812",
    "note": "The last row is not padded.",
}
OFFER = {"slug": NPU, "suites": ["conformance", "timing"], "place": "npu-0", "version": "2.3.0"}
HEARTBEAT = {
    "name": "npu-rack-1",
    "host": "npu-rack-1",
    "identity": "5f0c9a7e41d2",
    "offers": [OFFER],
    "measure_new_versions": False,
}
ATTEMPT = "jobs/{job}/attempts/{attempt}/"


def case(name, op, dtype, outcome="pass", **more):
    return {"case": name, "op": op, "dtype": dtype, "outcome": outcome, **more}


def report(*results, suite="nightly", **more):
    backend = {"slug": NPU, "version": "2.3.0", "device": "Acme N1"}
    return {"format": 1, "backend": backend, "suite": suite, "results": list(results), **more}


CONVS = [
    case("conv_padded_float32", "Conv", "float32"),
    case("conv_padded_float16", "Conv", "float16", "fail", message=WRONG),
]
ADD = case("add_broadcast", "Add", "float32")
TIMING = {"case": "add_1m", "op": "Add", "dtype": "float32", "samples": [0.00041, 0.00042, 0.00044]}
MAIN = report(ADD, *CONVS, key="build-411", revision="9fceb02", timings=[TIMING])
PULL_REQUEST = report(
    {**ADD, "outcome": "fail", "message": "20 of 60 values differ, by at most 1.5"},
    *CONVS,
    key="build-412",
    revision="e83c516",
    branch="faster-add",
    base_branch="main",
)


def tell(send):
    """`send` takes the method, the route, the status that must come, a title, a body and the parameters."""
    for chapter in (_domains, _runs, _reading, _watched_models, _known_issues, _jobs):
        chapter(send)


def _domains(send):
    route = "domains/{domain}/"
    acme = {"domain": "com.acme"}
    send("get", route, 404, **acme)
    send("put", route, 200, "A team's own ops", DOMAIN, **acme)
    send("put", route, 400, "", {**DOMAIN, "ops": [{"category": "Reductions"}]}, **acme)
    send("put", route, 412, "", {**DOMAIN, "etag": "0c1d2e3f"}, **acme)
    send("get", route, 200, "A domain", **acme)
    route = "contracts/{domain}/{op}/"
    send("put", route, 200, "A contract", CONTRACT, op="RowSum", **acme)
    send("put", route, 400, "", {"cost_hint": "Quick"}, op="RowSum", **acme)
    send("put", route, 404, "", CONTRACT, op="ColumnSum", **acme)
    send("put", route, 412, "", CONTRACT, op="RowSum", headers={"If-Match": '"0c1d2e3f"'}, **acme)
    send("get", route, 200, "Conv's contract", domain="ai.onnx", op="Conv")
    send("get", route, 404, op="ColumnSum", **acme)


def _runs(send):
    route = "backends/{slug}/declaration/"
    send("get", route, 404, slug=NPU)
    send("put", route, 200, "Three ops under opset 21", DECLARATION, slug=NPU)
    send("put", route, 400, "", {**DECLARATION, "complete": "yes"}, slug=NPU)
    send("get", route, 200, "A declaration", slug=NPU)

    main = send("post", "runs/", 201, "A run of the default branch", MAIN)["id"]
    send("post", "runs/", 200, "", MAIN)
    send("post", "runs/", 400, "", report({**ADD, "outcome": "passed"}))
    send("post", "runs/", 409, "", {**MAIN, "shards": 2, "shard": 2})
    proposed = send("post", "runs/", 201, "A pull request that breaks Add", PULL_REQUEST)["id"]
    send("get", "runs/", 200, "A backend's runs", backend=NPU)
    send("get", "runs/{id}/", 200, "A run", id=main)
    send("get", "runs/{id}/report/", 200, "A report", id=main)
    send("get", "runs/{id}/report/", 404, id=999_999)
    send("get", "runs/{id}/diff/", 200, "A pull request's changes", id=proposed)
    send("get", "runs/{id}/diff/", 400, id=proposed, timings="yes")
    send("get", "runs/{id}/diff/", 404, id=999_999)
    send("get", "compare/", 200, "A run against the matrix", base=NPU, head=str(proposed))
    send("get", "compare/", 400, base=NPU, head="acme-gpu")
    send("get", "gate/", 200, "A build's gate", key="build-412")
    send("get", "gate/", 400)
    send("delete", "runs/{id}/", 204, "Withdraw a run", id=proposed)

    route = "imports/{format_name}/"
    junit = {"format_name": "junit", "backend": NPU, "pattern": ["test_{op}_{dtype}"], "key": "build-411"}
    junit["version"] = "2.3.0"
    send("post", route, 201, "JUnit XML", JUNIT, **junit)
    send("post", route, 200, "", JUNIT, **junit)
    send("post", route, 400, "", JUNIT, format_name="junit")
    send("post", route, 404, "", JUNIT, format_name="xunit")
    send("post", route, 409, "", JUNIT, shard=2, shards=2, **junit)


def _reading(send):
    for route in ("matrix/", "matrix.csv", "matrix.md"):
        send("get", route, 200, "Where Conv is broken", query="conv any:broken")
        send("get", route, 400, query="conv type:flaot16")
    send("get", "findings/", 200, "Claims that no case bears out", kind="overclaim")
    send("get", "faults/", 200, "Conv's faults", op="Conv")
    send("get", "faults/", 400, backend="acme-gpu")
    send("get", "timings/", 200, "Add's timings", op="Add")
    for route in ("backends/{slug}/floor/", "backends/{slug}/support.md"):
        send("get", route, 200, "A backend", slug=NPU)
        send("get", route, 404, slug="acme-gpu")
    send("get", "backends/{slug}/floor/", 400, slug=NPU, floor="core")
    send("get", "schemas/report/", 200, "The schema", is_answer_shown=False)

    question = {"domain": "ai.onnx", "ops": ["Conv", "Gelu"], "dtypes": ["float16"]}
    send("post", "availability/", 200, "Under opset 17", {**question, "target": {"version": "17"}})
    send("post", "availability/", 200, "On a backend", {**question, "backend": NPU})
    send("post", "availability/", 400, "", {"ops": ["Convolution"], "target": {"version": "17"}})
    send("post", "model-checks/", 200, "A model", one_op("Relu").SerializeToString())
    send("post", "model-checks/", 400, "", b"version https://git-lfs.github.com/spec/v1\n")


def _watched_models(send):
    route = "watched-models/{name}/"
    name = {"name": "denoiser"}
    content = one_op("Softsign").SerializeToString()
    send("put", route, 201, "A model", content, **name)
    send("put", route, 200, "", content, **name)
    send("put", route, 400, "", b"version https://git-lfs.github.com/spec/v1\n", **name)
    send("get", route, 200, "A watched model", **name)
    send("get", route, 400, backend="acme-gpu", **name)
    for listing, title in (("watched-models/", "All of them"), ("most-wanted/", "What to do first")):
        send("get", listing, 200, title)
        send("get", listing, 400, backend="acme-gpu")
    WatchedModel.objects.update(document="")
    send("get", route, 409, **name)
    send("delete", route, 204, "Stop watching", **name)
    send("delete", route, 404, **name)
    send("get", route, 404, **name)


def _known_issues(send):
    issue = send("post", "known-issues/", 201, "One case", ISSUE)["id"]
    route = "known-issues/{id}/"
    send("get", "known-issues/", 200, "All of them")
    send("get", route, 200, "A known issue", id=issue)
    send("put", route, 200, "Every padded case", {**ISSUE, "case": "conv_padded_*"}, id=issue)
    send("patch", route, 200, "A new note", {"note": "Fixed in driver 2.4."}, id=issue)
    send("delete", route, 204, "Delete one", id=issue)


def _jobs(send):
    send("post", "workers/heartbeat/", 200, "A host with one backend", HEARTBEAT)
    send(
        "post", "workers/heartbeat/", 409, "", {**HEARTBEAT, "host": "npu-rack-2", "identity": "b81e07c3d9a4"}
    )
    send("get", "workers/", 200, "The hosts")

    asked = {"backend": NPU, "suite": "conformance", "ops": ["Add"]}
    job = send("post", "jobs/", 201, "One op on one backend", asked)["id"]
    send("post", "jobs/", 200, "", asked)
    send("post", "jobs/", 400, "", {**asked, "suite": "nightly"})
    send("get", "jobs/", 200, "A backend's jobs", backend=NPU)
    send("post", "jobs/{id}/retry/", 409, id=job)
    send("post", "jobs/{id}/cancel/", 200, "Cancel", id=job)
    retry = send("post", "jobs/{id}/retry/", 201, "Retry", id=job)["id"]
    send("post", "jobs/{id}/retry/", 200, id=job)

    def claim(job):
        order = send("post", "jobs/{job}/claim/", 200, "Take a job", {"worker": "npu-rack-1"}, job=job)
        return {"job": job, "attempt": order["attempt"]}

    def another_job():
        return claim(send("post", "jobs/", 201, "", asked)["id"])

    progress = {"done": 5, "total": 8, "log": "conformance: 8 cases of Add"}
    failure = {"error": "The device npu-0 was not found."}
    measured = report(ADD, suite="conformance", partial=True, key="job-2")
    held = claim(retry)
    send("post", "jobs/{job}/claim/", 409, "", {"worker": "npu-rack-1"}, job=retry)
    send("post", ATTEMPT + "progress/", 204, "Five of eight cases", progress, **held)
    send("post", ATTEMPT + "release/", 204, "Give it back", **held)
    released = held
    held = claim(retry)
    for step, body in {"progress": progress, "error": failure, "report": measured, "release": None}.items():
        send("post", f"{ATTEMPT}{step}/", 409, "", body, **released)
    send("post", ATTEMPT + "report/", 400, "", {**measured, "format": "1"}, **held)
    send("post", ATTEMPT + "report/", 201, "The job's results", measured, **held)
    send("post", ATTEMPT + "report/", 200, "", measured, **another_job())
    send("get", "jobs/{id}/", 200, "A job", id=retry)

    batch = {"backends": [NPU], "suites": ["conformance", "timing"]}
    first, second = send("post", "jobs/batch/", 201, "Two suites on one backend", batch)["jobs"]
    send("post", "jobs/batch/", 200, "", batch)
    send("post", "jobs/batch/", 400, "", {**batch, "suites": ["nightly"]})
    route = ATTEMPT + "imports/{format_name}/"
    junit = {"format_name": "junit", "backend": NPU, "suite": "conformance", "key": "job-4"}
    junit["pattern"] = ["test_{op}_{dtype}"]
    held = claim(first["id"])
    send("post", route, 201, "JUnit XML", JUNIT, **held, **junit)
    send("post", route, 200, "", JUNIT, **another_job(), **junit)
    held = claim(second["id"])
    send("post", ATTEMPT + "error/", 204, "A missing device", failure, **held)
    send("post", route, 409, "", JUNIT, **released, **junit)
