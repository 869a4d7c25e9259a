"""What a backend runs on, and how that becomes part of a slug."""

import ctypes
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from uuid import UUID

from msgspec import Struct

from runners.errors import CannotDo

DEVICE_INDEX = "device_index"  # an option of every GPU backend, and no part of a slug

_TELLING_FLAGS = (
    "avx2",
    "avx512f",
    "avx512_bf16",
    "avx512_fp16",
    "avx512_vnni",
    "amx_tile",
    "asimdhp",
    "bf16",
    "sve",
)
_NOT_THE_MODEL = re.compile(
    r"\((tm|r|[di]gpu)\)|^core ml on\b|\(may use the cpu\)"
    r"|\b(nvidia|geforce|tesla|amd|radeon|intel|apple|graphics|gpu|\d+gb|hbm\d*e?)\b"
)
_COMPUTE_CAPABILITY = (75, 76)  # CUdevice_attribute: major and minor


class Device(Struct, frozen=True):
    """The processor or accelerator that a backend runs on."""

    name: str
    driver: str | None = None
    capabilities: list[str] = []
    software: bool = False  # a GPU's API, computed on the CPU
    uuid: str | None = None  # a CUDA card's, which no environment variable changes
    is_gpu: bool = False  # or another accelerator. Set where the backend's name does not tell

    @property
    def model(self) -> str:
        """Its short name for a slug, such as h100 for NVIDIA H100 80GB HBM3."""
        words = re.findall(r"[a-z0-9]+", _NOT_THE_MODEL.sub(" ", self.name.lower()))
        return "software" if self.software else "-".join(words)


def processor() -> Device:
    """Describes this host's CPU."""
    if sys.platform == "darwin":
        return Device(_mac_chip())
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    named = re.search(r"model name\s*: (.+)", text)
    flags = re.search(r"(?:flags|Features)\s*: (.+)", text)
    found = [flag for flag in _TELLING_FLAGS if flags and flag in flags[1].split()]
    return Device(named[1] if named else platform.machine(), capabilities=found)


def _mac_chip() -> str:
    """Returns the chip's name, such as Apple M3 Max. The platform module says only arm64."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])  # cron's PATH lacks that folder
    command = ["sysctl", "-n", "machdep.cpu.brand_string"]
    return subprocess.check_output(command, env={"PATH": path}, text=True).strip()


def in_software(driver: str | None) -> Device:
    return Device(f"Software device on {processor().name}", driver, software=True)


def cuda_device(index: int) -> Device:
    """Describes a CUDA card by asking the driver's own library, which every CUDA host has."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise CannotDo("This host has no NVIDIA driver.") from error
    handle, version, major, minor = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(200)
    if status := driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(handle), index):
        raise CannotDo(f"The NVIDIA driver has no device {index} (CUDA error {status}).")
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDriverGetVersion(ctypes.byref(version))
    for number, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, handle)
    cuda = f"CUDA {version.value // 1000}.{version.value % 1000 // 10}"
    return Device(name.value.decode(), cuda, [f"sm_{major.value}{minor.value}"], uuid=_uuid(driver, handle))


def _uuid(driver: ctypes.CDLL, handle: ctypes.c_int) -> str | None:
    # The second version, from CUDA 11.4 on, tells the MIG instances of a card apart.
    get_uuid = getattr(driver, "cuDeviceGetUuid_v2", None) or driver.cuDeviceGetUuid
    octets = ctypes.create_string_buffer(16)
    failed = get_uuid(octets, handle)
    return None if failed else str(UUID(bytes=octets.raw))


def take_index(options: dict[str, str]) -> int:
    """Removes the device's index from the options that go to the runtime, and returns it."""
    index = options.pop(DEVICE_INDEX, "0")
    if not index.isdecimal():
        raise CannotDo(f"{index!r} is not the index of a device.")
    return int(index)
