"""Says how the MODULE of `kernels:MODULE:NAME` is imported."""

from pathlib import Path


def where_to_import(module: str) -> tuple[Path, str]:
    """Returns a folder for Python's path, and a dotted name. `module` is such a name, or a file's path."""
    if not module.endswith(".py"):
        return Path.cwd(), module
    file = Path(module).absolute()
    folder = file.parent
    parts = [] if file.stem == "__init__" else [file.stem]
    while (folder / "__init__.py").exists():  # or its relative imports would fail
        parts.insert(0, folder.name)
        folder = folder.parent
    return folder, ".".join(parts)
