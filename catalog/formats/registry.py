"""The formats that `POST imports/FORMAT/` reads."""

from collections.abc import Callable, Mapping

from catalog.formats import spirv_grammar, vulkan_profile
from catalog.formats.imported import Imported, ImportOptions

READERS: Mapping[str, Callable[[bytes, ImportOptions], Imported]] = {
    "spirv-grammar": spirv_grammar.read,
    "vulkan-profile": vulkan_profile.read,
}
