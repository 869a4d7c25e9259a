"""Which device a backend locks and which column it gets, on hosts that are played here."""

import json
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from runners.backends import silence_telemetry
from runners.backends.devices import Device, processor
from runners.fleet.config import CommandEntry, Config
from runners.fleet.messages import JobOrder
from runners.fleet.offers import find_abilities
from runners.measuring.probing import default_slug
from runners.sandbox.device_lock import holding
from runners.sandbox.places import places_of, places_of_command
from runners.sandbox.process import Stopped
from tests.support import ROOT, environment, require_backend

FIRST, SECOND = (f"gpu-00000000-0000-0000-0000-00000000000{last}" for last in "ab")  # on the bus
BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
PLACES_ON_CUDA = """
import json, sys
from runners.backends.devices import cuda_device
from runners.sandbox.places import places_of
index = sys.argv[1]
print(json.dumps(places_of("torch-cuda", {"device_index": index}, cuda_device(int(index)))))
"""


@pytest.fixture
def second_card_alone(two_cards, monkeypatch):
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")


@pytest.mark.parametrize(
    ("variables", "index", "card"),
    [
        (BY_BUS | {"CUDA_VISIBLE_DEVICES": "1"}, 0, SECOND),
        pytest.param(BY_BUS, 0, FIRST, marks=pytest.mark.thorough),
        pytest.param(BY_BUS, 1, SECOND, marks=pytest.mark.thorough),
        pytest.param(BY_BUS | {"CUDA_VISIBLE_DEVICES": "1,0"}, 1, FIRST, marks=pytest.mark.thorough),
        pytest.param({}, 0, SECOND, marks=pytest.mark.thorough),
    ],
)
def test_a_card_has_one_name_whatever_its_index(two_cards, variables, index, card):
    command = [sys.executable, "-c", PLACES_ON_CUDA, str(index)]
    assert json.loads(subprocess.check_output(command, cwd=ROOT, env=environment(**variables))) == [card]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("backend", "places"),
    [("tinygrad-cl", [SECOND, FIRST, "gpu-0"]), ("onnxruntime-webgpu", [FIRST, SECOND, "gpu-0"])],
)
def test_another_api_locks_each_card_that_its_index_may_mean(second_card_alone, backend, places):
    assert places_of(backend, {}, Device("NVIDIA H100")) == places


@pytest.mark.parametrize("prefix", ["gpu-", "GPU-", "gpu-GPU-", "MIG-"])
def test_a_commands_card_may_be_named_as_nvidia_smi_prints_it(prefix):
    assert places_of_command(prefix + FIRST.removeprefix("gpu-")) == [FIRST]


@pytest.mark.thorough
def test_a_gpu_that_cuda_does_not_know_goes_by_its_index(two_cards):
    assert places_of("tinygrad-cl", {"device_index": "2"}, Device("Radeon")) == ["gpu-2"]
    assert places_of_command("npu-0") == ["npu-0"]


@pytest.mark.thorough
@pytest.mark.parametrize("timed_card", [FIRST, SECOND])
def test_a_command_on_a_gpu_waits_for_a_timing_on_cuda(second_card_alone, tmp_path, monkeypatch, timed_card):
    monkeypatch.setenv("OPMATRIX_LOCK_FOLDER", str(tmp_path))
    started = tmp_path / "started"
    entry = CommandEntry(backend="acme", suite="nightly", run=["true"], format="junit", device="gpu-0")
    (ability,), _ = find_abilities(Config(command=[entry]))
    assert ability.offered.place == SECOND
    monkeypatch.setattr("runners.fleet.offers.run_command", lambda *arguments: started.touch())
    cancelled = SimpleNamespace(stop=threading.Event(), write_log=print)
    cancelled.stop.set()
    order = JobOrder("acme", "nightly", [], attempt=1)
    with holding(timed_card, alone=True, keep_waiting=pytest.fail), pytest.raises(Stopped):
        ability.run(order, cancelled)
    assert not started.exists()
    ability.run(order, cancelled)
    assert started.exists()


@pytest.fixture
def m3_max(tmp_path, monkeypatch):
    """Plays macOS once it is called, so that a test can import a runtime first."""
    sysctl = tmp_path / "sysctl"
    sysctl.write_text('#!/bin/sh\n[ "$*" = "-n machdep.cpu.brand_string" ] && echo "Apple M3 Max"\n')
    sysctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return lambda: monkeypatch.setattr(sys, "platform", "darwin")


def test_a_macs_processor_is_its_chip(m3_max):
    m3_max()
    assert processor().name == "Apple M3 Max"


@pytest.mark.thorough
def test_core_mls_column_names_the_chip(m3_max, monkeypatch):
    require_backend("onnxruntime-coreml")
    silence_telemetry()
    from runners.backends import onnxruntime_providers as providers

    monkeypatch.setattr(providers.ort, "get_available_providers", lambda: ["CoreMLExecutionProvider"])
    m3_max()
    device = providers.open_provider(
        "onnxruntime-coreml", dict(providers.default_options("onnxruntime-coreml"))
    ).device
    assert default_slug("onnxruntime-coreml", {}, device) == "onnxruntime-coreml-m3-max"


@pytest.mark.parametrize(("chip", "model"), [("Apple M3", "m3"), ("Apple M4 Pro", "m4-pro")])
def test_chips_of_one_metal_family_get_a_column_each(monkeypatch, chip, model):
    from runners.backends.tinygrad import _described

    monkeypatch.setitem(sys.modules, "tinygrad.runtime.ops_metal", SimpleNamespace(from_ns_str=bytes.decode))
    metal = SimpleNamespace(arch="Apple9", sysdevice=SimpleNamespace(name=chip.encode))
    assert default_slug("tinygrad-metal", {}, _described("METAL", 0, metal)) == f"tinygrad-metal-{model}"
    assert default_slug("torch-mps", {}, Device(chip)) == f"torch-mps-{model}"
