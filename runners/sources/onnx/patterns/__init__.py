"""The subgraphs that optimisers look for, from which `fusion` builds its cases.

There is one file for each family. Importing this package registers all their patterns and links.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
