import subprocess

import pytest

from tests.support import ROOT, program, require_backend


@pytest.fixture(scope="session")
def driver_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = ROOT / "tests/doubles/libcuda.c"
    subprocess.run([program("cc"), "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def two_cards(driver_folder, monkeypatch):
    """Only new processes load this driver."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver_folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)


@pytest.fixture
def in_the_checkout(monkeypatch):
    """A `module:` backend is imported from the working folder."""
    require_backend("onnxruntime-cpu")
    monkeypatch.chdir(ROOT)
