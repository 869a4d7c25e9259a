"""The Vulkan registry's map from a device's features to SPIR-V capabilities and extensions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from xml.etree import ElementTree

Condition = Mapping[str, str]  # the attributes of an <enable>

_CORE_VERSION = re.compile(r"VK_VERSION_(\d+)_(\d+)")
_SUMMARY_STRUCT = re.compile(r"VkPhysicalDeviceVulkan\d+(Features|Properties)")


@dataclass(frozen=True)
class VulkanDevice:
    """What a profile says of one device."""

    api_version: tuple[int, ...]
    extensions: frozenset[str]
    structs: Mapping[str, Mapping[str, Any]]  # features and properties


@dataclass(frozen=True)
class Registry:
    """The parts of vk.xml that say what enables each SPIR-V capability and extension."""

    capabilities: Mapping[str, list[Condition]]
    extensions: Mapping[str, list[Condition]]
    struct_aliases: Mapping[str, str]
    bits: Mapping[str, int]

    def enabled(self, table: Mapping[str, list[Condition]], device: VulkanDevice) -> list[str]:
        """Returns the names in the table of which the device meets any one condition."""
        return [name for name, ways in table.items() if any(self._holds(way, device) for way in ways)]

    def _holds(self, condition: Condition, device: VulkanDevice) -> bool:
        alternatives = condition.get("requires") or condition.get("version") or condition["extension"]
        if not any(_has(device, alternative) for alternative in alternatives.split(",")):
            return False
        if "struct" in condition:
            return any(
                value in (True, 1)
                for value in self._values(device, condition["struct"], condition["feature"])
            )
        if "property" in condition:
            values = self._values(device, condition["property"], condition["member"])
            return any(self._includes(value, condition["value"]) for value in values)
        return True

    def _values(self, device: VulkanDevice, struct: str, member: str) -> list[Any]:
        """Returns the member's value in each of the device's structs of that name, or of an alias of it."""
        wanted = self.struct_aliases.get(struct, struct)
        structs = [
            members
            for name, members in device.structs.items()
            if self.struct_aliases.get(name, name) == wanted
        ]
        if structs or not _SUMMARY_STRUCT.fullmatch(struct):
            return [members.get(member) for members in structs]
        # Before Vulkan 1.2 had these summaries, the same members stood in a struct for each extension.
        older = "supportedOperations" if member == "subgroupSupportedOperations" else member
        return [members.get(older) for members in device.structs.values()]

    def _includes(self, value: Any, wanted: str) -> bool:
        if wanted == "VK_TRUE":
            return value in (True, 1)
        if isinstance(value, list):
            return any(isinstance(flag, str) and self._is_flag(flag, wanted) for flag in value)
        return isinstance(value, int) and bool(value & self.bits.get(wanted, 0))

    def _is_flag(self, name: str, wanted: str) -> bool:
        return name == wanted or (name in self.bits and self.bits[name] == self.bits.get(wanted))


def _has(device: VulkanDevice, version_or_extension: str) -> bool:
    if core := _CORE_VERSION.fullmatch(version_or_extension):
        return device.api_version >= (int(core[1]), int(core[2]))
    return version_or_extension in device.extensions


@cache
def registry() -> Registry:
    """Reads vk.xml from the package `vulkan_object`."""
    root = ElementTree.fromstring((files("vulkan_object") / "vk.xml").read_bytes())

    def table(path: str) -> dict[str, list[Condition]]:
        return {element.attrib["name"]: [way.attrib for way in element] for element in root.iterfind(path)}

    def aliases(path: str) -> dict[str, str]:
        return {
            element.attrib["name"]: element.attrib["alias"] for element in root.iterfind(f"{path}[@alias]")
        }

    bits = {
        element.attrib["name"]: 1 << int(element.attrib["bitpos"])
        for element in root.iterfind(".//enum[@bitpos]")
    }
    bits |= {name: bits[alias] for name, alias in aliases(".//enum").items() if alias in bits}
    return Registry(
        table("spirvcapabilities/spirvcapability"),
        table("spirvextensions/spirvextension"),
        aliases("types/type"),
        bits,
    )
