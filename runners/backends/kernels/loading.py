"""Finds the domain or the backend that `kernels:MODULE:NAME` names."""

import importlib
from pathlib import Path
from types import ModuleType

from runners.backends import KERNELS_PREFIX
from runners.backends.kernels.importing import where_to_import
from runners.backends.kernels.library import KernelSet, OpSet
from runners.common.user_code import allow_imports_from, in_words, line_of_error
from runners.errors import CannotDo, Mistake


def load_kernels(target: str) -> KernelSet:
    module, found = _load(target)
    if not isinstance(found, KernelSet):
        raise CannotDo(f"That is no backend. {_choices(module, KernelSet, 'backends')}")
    return found


def load_domain(target: str) -> OpSet:
    """Returns the domain that `target` names, or the domain of the backend that it names."""
    module, found = _load(target)
    domain = found.domain if isinstance(found, KernelSet) else found
    if not isinstance(domain, OpSet):
        raise CannotDo(f"{target} is no domain. {_choices(module, OpSet, 'domains')}")
    return domain


def _load(target: str) -> tuple[ModuleType, object]:
    path, _, name = target.removeprefix(KERNELS_PREFIX).partition(":")
    if not path:
        raise CannotDo(f"Write it as {KERNELS_PREFIX}MODULE:NAME, such as {KERNELS_PREFIX}acme_ops:fast.")
    module = _imported(path)
    return module, getattr(module, name, None)


def _imported(path: str) -> ModuleType:
    """Imports a module by its dotted name, or by its file's path."""
    file = Path(path).absolute() if path.endswith(".py") else None
    if file and not file.is_file():
        raise CannotDo(f"There is no file {path}.")
    folder, name = where_to_import(path)
    allow_imports_from(folder)
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if line := line_of_error(error):
            raise Mistake(f"{line}: {in_words(error)}") from None
        raise CannotDo(f"{error}. Name a module that imports from this folder, or a .py file.") from None
    if file and not (module.__file__ and file.samefile(module.__file__)):
        raise CannotDo(f"An installed module is named {name} too. Rename {path}.")
    return module


def _choices(module: ModuleType, kind: type, plural: str) -> str:
    names = [name for name, value in vars(module).items() if isinstance(value, kind)]
    if not names:
        return f"The module {module.__name__} ({getattr(module, '__file__', 'no file')}) has no {plural}."
    return f"The {plural} of {module.__name__} are: {', '.join(names)}."
