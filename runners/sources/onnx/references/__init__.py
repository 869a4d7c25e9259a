"""What each op must give, by its specification.

There is one file for each family of ops. Importing this package registers all their references.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
