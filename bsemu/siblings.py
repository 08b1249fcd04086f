"""Import the packages that ship with bsemu from beside it, whatever else has their names.

Python looks in a script's folder first, and a user may well keep a `controller.py` there.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
NAMES = ("simclock", "cellplan", "bs_agent", "controller")


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(FOLDER)]) if name in NAMES else None


def prefer_siblings() -> None:
    for name in NAMES:
        module = sys.modules.get(name)
        if module and not hasattr(module, "__path__"):
            raise ImportError(f"{module.__file__} has the name of bsemu's package {name!r}: rename the file")
    sys.meta_path.insert(0, _Finder())
