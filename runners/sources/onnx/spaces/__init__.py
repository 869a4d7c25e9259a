"""The parameters of each op, among which `explore` picks.

There is one file for each family of ops. Importing this package registers all their spaces.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
