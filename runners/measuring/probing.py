"""What a backend is on this host: whether it starts, on which device, and under which slug."""

import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from runners.backends import (
    BACKENDS,
    KERNELS_PREFIX,
    MODULE_PREFIX,
    SAMPLES_OPTION,
    TORCH_CALL,
    adapter_for,
    declaration_of,
)
from runners.backends.devices import DEVICE_INDEX, Device
from runners.cases.case import CaseEnded
from runners.documents import MAX_SLUG, Declaration
from runners.errors import CannotDo
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Ready, Setup
from runners.sandbox.sandbox import Sandbox
from runners.sources.torch.requests import ClaimsRequest, TorchDomainRequest, ask_once

AT_ONCE = 4  # how many backends are probed together


@dataclass(frozen=True)
class DeclarationRequest:
    """Asks a child what its backend claims."""

    name: str

    def execute(self, backend: Any) -> Declaration:
        return declaration_of(self.name, backend)


def probe(name: str, options: Mapping[str, str] = {}) -> Ready | CannotDo:
    """Returns what the backend says of itself, or why it cannot start.

    It really starts it, since an installed backend may still lack a driver or a device.
    """
    with Sandbox(Setup(name, dict(options)), Limits(), threading.Event()) as sandbox:
        try:
            return sandbox.start()
        except CannotDo as cause:
            return cause


def probe_backends(names: Sequence[str] = tuple(BACKENDS)) -> dict[str, Ready | CannotDo]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return dict(zip(names, pool.map(probe, names), strict=True))


def default_slugs(names: Sequence[str]) -> dict[str, str]:
    """Returns the slug of each of these backends that can start here, by its name."""
    started = probe_backends(names).items()
    return {name: default_slug(name, {}, state.device) for name, state in started if isinstance(state, Ready)}


def read_own_declaration(backend: str, options: Mapping[str, str] = {}) -> tuple[str, Declaration]:
    """Starts the backend, and returns its slug and what it claims."""
    if TORCH_CALL in adapter_for(backend).programs:
        declaration = ask_once(Setup(backend, dict(options)), ClaimsRequest())
        return default_slug(backend, options, Device(declaration.device or "")), declaration
    if not adapter_for(backend).declarer:
        declaring = ", ".join(name for name, adapter in BACKENDS.items() if adapter.declarer)
        raise CannotDo(
            f"{backend} has no declaration that Opmatrix can read. "
            f"These have: {declaring}, those of PyTorch, and any {KERNELS_PREFIX}MODULE:NAME."
        )
    with Sandbox(Setup(backend, dict(options)), Limits(), threading.Event()) as sandbox:
        slug = slug_of(backend, options, sandbox.start())
        try:
            return slug, sandbox.prepare(DeclarationRequest(backend))
        except CaseEnded as ending:
            raise CannotDo(f"The declaration of {backend} could not be read. {ending}") from None


def read_torch_domain() -> dict[str, Any]:
    """Returns the installed PyTorch's ops, as a domain's document."""
    return ask_once(Setup("torch-cpu"), TorchDomainRequest())


def slug_of(backend: str, options: Mapping[str, str], ready: Ready) -> str:
    """Returns the slug of a started backend: its own if it names one, and else the default."""
    return ready.slug or default_slug(backend, options, ready.device)


def default_slug(backend: str, options: Mapping[str, str], device: Device | None = None) -> str:
    """Makes a slug from the backend's name, its GPU's model and its options.

    Another model of GPU, or other options, make another column.
    """
    words = [backend.removeprefix(MODULE_PREFIX)]
    # A device that has no name of its own goes by its type, which the backend's name holds already.
    if device and adapter_for(backend).gpu and device.name != backend.rpartition("-")[2]:
        words.append(device.model)
    for key, value in sorted(options.items()):
        if key not in (DEVICE_INDEX, SAMPLES_OPTION):
            words.append(f"{key}-{value}")
    slug = re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower()).strip("-")
    # A user's module called `reference` must not take the built-in backend's column.
    if backend.startswith(MODULE_PREFIX) and (slug in BACKENDS or not slug):
        slug = f"module-{slug}"
    if len(slug) > MAX_SLUG:
        slug = f"{slug[: MAX_SLUG - 9]}-{hashlib.sha256(slug.encode()).hexdigest()[:8]}"
    return slug
