"""The `test` mode of ggml's test-backend-ops, whose rows name a device and never its backend."""

import csv
import gzip

import pytest

from tests.support import sample

HEADER = '"backend_name","op_name","op_params","test_mode","supported","error_message","backend_reg_name"'
REFUSED = "not supported"


def row(devices, op, message="", parameters="type=f32"):
    return f'"{devices}","{op}","{parameters}","test","{int(message != REFUSED)}","{message}",""'


def imported(api, *rows, status=201, **options):
    return api.send("auto", "\n".join([HEADER, *rows]), status, **options)


def outcomes(api, receipt):
    return {case: result["outcome"] for case, result in api.results(receipt).items()}


def test_a_file_is_one_run_of_the_tested_device(api):
    receipt = imported(
        api,
        row("CPU, CPU", "SUB", REFUSED),
        row("CUDA0", "ADD"),
        row("CUDA0", "ADD"),
        row("CUDA0, CUDA0, CPU", "DIV", REFUSED),
        "[MUL] NMSE = 0.5 > 0.1, at 3 " + row("CUDA0", "MUL", "test failed", "type=f32,n=[1,2]"),
        "failed to allocate tensors [CUDA0] " + row("CUDA0, CPU", "SQR", REFUSED),
        "ggml_cuda_init: found 1 device",
    )
    assert receipt["backends"] == ["ggml-cuda"]
    assert outcomes(api, receipt) == {
        "SUB(type=f32)": "skipped",
        "ADD(type=f32)": "pass",
        "ADD(type=f32) #2": "pass",
        "DIV(type=f32)": "unsupported",
        "MUL(type=f32,n=[1,2])": "fail",
        "SQR(type=f32)": "unsupported",
    }
    assert "1 line(s) of other text" in receipt["warnings"][0]


def test_the_sample_joins_the_column_of_its_declaration(api):
    receipt = api.send("auto", sample("ggml/test-mode-small.csv").read_bytes())
    assert (receipt["backends"], len(receipt["runs"])) == (["ggml-cuda"], 1)
    assert receipt["counts"] == {"pass": 1, "fail": 1, "unsupported": 3, "skipped": 1}


def test_each_public_device_gets_the_column_that_support_mode_gives_it(api):
    names = {}
    for file in sample("ggml/2026-06-01").glob("*.csv.gz"):
        with gzip.open(file, "rt") as lines:
            first = next(csv.DictReader(lines))
        names[first["backend_name"]] = f"ggml-{first['backend_reg_name'].lower()}"
    receipt = imported(api, *(row(device, "ADD") for device in names))
    assert (sorted(receipt["backends"]), len(names)) == (sorted(names.values()), 11)


def test_the_cpus_refusal_counts_where_the_cpu_is_tested(api):
    receipt = imported(api, row("CPU, CPU", "SUB", REFUSED), row("CPU", "ADD"))
    assert (receipt["backends"], receipt["counts"]) == (["ggml-cpu"], {"pass": 1, "unsupported": 1})
    assert "names the tested device" in imported(api, row("CPU", "SUB", REFUSED), status=400)["detail"]


TWO_CARDS = (row("Vulkan0", "ADD"), row("Vulkan1", "ADD", "test failed"))


def test_a_second_devices_failure_is_kept_and_named(api):
    receipt = imported(api, *TWO_CARDS)
    assert outcomes(api, receipt) == {"ADD(type=f32)": "pass", "ADD(type=f32) on Vulkan1": "fail"}
    assert "ggml-vulkan has several devices" in receipt["warnings"][0]


@pytest.mark.parametrize(("column", "outcome"), [("Vulkan0", "pass"), ("vulkan1", "fail")])
def test_column_takes_one_device(api, column, outcome):
    receipt = imported(api, *TWO_CARDS, column=column, backend="acme")
    assert (receipt["backends"], outcomes(api, receipt)) == (["acme"], {"ADD(type=f32)": outcome})
    assert "several devices" not in str(receipt["warnings"])


def test_a_failures_text_is_no_device_in_a_file_whose_columns_were_moved(api):
    rows = ["op_name,backend_name,op_params,test_mode,error_message", 'ADD,ERR "CUDA0",n=1,test,test failed']
    assert api.send("auto", "\n".join(rows))["backends"] == ["ggml-cuda"]
