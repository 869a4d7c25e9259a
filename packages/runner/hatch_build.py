"""Puts the code that opmatrix-runner shares with the full distribution into its wheel and its sdist.

A fixed `force-include` of "../../runners" would make an sdist from which no wheel can be built.
"""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedCodeHook(BuildHookInterface):
    """Adds the `paths` that pyproject.toml lists."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # `dev-mode-dirs` puts the repository on the path, and copies would hide it
        folder = Path(self.root)
        is_unpacked_sdist = (folder / "PKG-INFO").exists()
        code_root = folder if is_unpacked_sdist else folder.parents[1]
        for path in self.config["paths"]:
            build_data["force_include"][str(code_root / path)] = path
