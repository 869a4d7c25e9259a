"""A device's Vulkan profile, from `vulkaninfo --json` or vulkan.gpuinfo.org, as a SPIR-V declaration."""

from typing import Any

from msgspec import Struct, field

from catalog.formats.checking import slug_from, typed
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions
from catalog.formats.spirv_grammar import DOMAIN
from catalog.formats.vulkan_registry import VulkanDevice, registry
from catalog.rules.versions import version_key
from runners.common.json_bytes import BadDocument, parse_json
from runners.documents import FORMAT, Declaration, VersionText

_NEWEST_SPIRV = (((1, 3), "1.6"), ((1, 2), "1.5"), ((1, 1), "1.3"), ((0,), "1.0"))  # by Vulkan version


class _Block(Struct, frozen=True):
    extensions: dict[str, Any] = {}
    features: dict[str, dict[str, Any]] = {}
    properties: dict[str, dict[str, Any]] = {}


class _Profile(Struct, frozen=True, kw_only=True):
    api_version: VersionText = field(name="api-version")
    label: str = ""
    capabilities: list[str | list[str]]


class _ProfileFile(Struct, frozen=True):
    profiles: dict[str, _Profile]
    capabilities: dict[str, _Block]


def recognises(start: str) -> bool:
    return (
        start.startswith("{")
        and ("VkPhysicalDevice" in start or "VK_KHR_" in start)
        and '"magic_number"' not in start
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    document = parse_json(data)
    if "profiles" not in document:
        raise BadDocument("profiles", "missing. Use `vulkaninfo --json`, or gpuinfo's export as a profile.")
    file = typed(document, _ProfileFile)
    # vulkaninfo describes a portability device, such as MoltenVK's, twice. The second profile has all of it.
    profiles = [
        profile for key, profile in file.profiles.items() if f"{key}_portability_subset" not in file.profiles
    ]
    if len(profiles) != 1:
        raise BadDocument("profiles", f"{len(profiles)} of them, where one device's was expected.")
    (profile,) = profiles
    device = _device(profile, file)
    # gpuinfo names the device only in a label: "Apple M1 driver 0.2.2209 on Macos 26.5.1".
    labelled, _, driver = profile.label.partition(" driver ")
    name = str(device.structs.get("VkPhysicalDeviceProperties", {}).get("deviceName") or labelled)
    domain = options.domain or DOMAIN
    known = registry()
    capabilities = known.enabled(known.capabilities, device)
    extensions = known.enabled(known.extensions, device)
    declaration = {
        "format": FORMAT,
        "version": driver.partition(" ")[0] or None,
        "device": name or None,
        "target": {
            "versions": {domain: _spirv_version(device)},
            "capabilities": capabilities,
            "extensions": extensions,
            # A feature may enable a capability that implies another, whose own feature is off.
            "lacks": [capability for capability in known.capabilities if capability not in capabilities],
        },
        "opsets": [{"domain": domain, "role": "atomic", "all_available": True}],
    }
    slug = slug_from("vulkan", name) if slug_from(name) else UNNAMED
    return Imported(
        declarations={slug: typed(declaration, Declaration)},
        counts={"capabilities": len(capabilities), "extensions": len(extensions)},
    )


def _device(profile: _Profile, file: _ProfileFile) -> VulkanDevice:
    extensions: set[str] = set()
    structs: dict[str, dict[str, Any]] = {}
    for name in profile.capabilities:
        if not isinstance(name, str):
            raise BadDocument("profiles", "it offers alternatives, so it describes no single device.")
        if name not in file.capabilities:
            raise BadDocument("capabilities", f"lacks {name[:100]!r}, which the profile names.")
        block = file.capabilities[name]
        extensions.update(block.extensions)
        for struct, members in (block.features | block.properties).items():
            structs.setdefault(struct, {}).update(members)
    if not structs:
        raise BadDocument("capabilities", "holds no features and no properties.")
    return VulkanDevice((*version_key(profile.api_version), 0), frozenset(extensions), structs)


def _spirv_version(device: VulkanDevice) -> str:
    version = next(spirv for vulkan, spirv in _NEWEST_SPIRV if device.api_version >= vulkan)
    return "1.4" if version == "1.3" and "VK_KHR_spirv_1_4" in device.extensions else version
