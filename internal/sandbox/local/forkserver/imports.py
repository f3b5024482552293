"""Records what each module imports.

This module loads first and imports only what every interpreter has, so that it sees all other imports.
"""

import _frozen_importlib
import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any
else:
    ModuleType = type(sys)

# Every import of a module that is not in sys.modules, from Python or from C, calls machinery._find_and_load.
machinery: "Any" = _frozen_importlib
find_and_load: "Callable[[str, Any], ModuleType]" = machinery._find_and_load
plain_import = builtins.__import__


class ImportGraph:
    """What each module asks for while it loads, whether or not that was loaded already."""

    def __init__(self) -> None:
        self.at_start = {name for name in sys.modules if name.partition(".")[0] != "forkserver"}
        self.known = set(sys.modules)
        self.needs: dict[str, set[str]] = {}
        self.loading = [""]
        # The modules that their own package loads, so that nobody ever sees the package without them.
        self.inseparable: set[str] = set()
        self.recording = False

    def record(self) -> None:
        self.recording = True
        machinery._find_and_load = self._load
        builtins.__import__ = self._import

    def stop(self) -> None:
        self._claim()
        self.recording = False
        machinery._find_and_load = find_and_load
        builtins.__import__ = plain_import

    def closures(self, bits: "dict[str, int]") -> "dict[str, int]":
        """Return for each name the union of the bits of all that an import of it loads, directly or not."""
        # A module mostly ends after what it needs, so in this order few rounds change anything.
        order = dict.fromkeys([*bits, *self.needs])
        edges = [(name, [name.rpartition(".")[0], *self.needs.get(name, ())]) for name in order if name]
        reach = dict(bits)
        changed = True
        while changed:
            changed = False
            for name, needs in edges:
                before = after = reach.get(name, 0)
                for need in needs:
                    after |= reach.get(need, 0)
                if after != before and name not in self.at_start:
                    reach[name], changed = after, True
        return reach

    def _need(self, name: str) -> None:
        self.needs.setdefault(self.loading[-1], set()).add(name)
        if "." in name and name.rpartition(".")[0] in self.loading:
            self.inseparable.add(name)

    def _claim(self) -> None:
        """Charge to the loading module the entries that it put in sys.modules by hand."""
        if len(sys.modules) == len(self.known):
            return
        for name in reversed(sys.modules):
            if name not in self.known:
                self.known.add(name)
                self._need(name)
                self.needs.setdefault(name, set()).add(self.loading[-1])
                if len(sys.modules) == len(self.known):
                    return
        self.known = set(sys.modules)

    def _load(self, name: str, importer: "Any") -> ModuleType:
        self._need(name)
        if name in sys.modules:
            return find_and_load(name, importer)
        self._claim()
        self.loading.append(name)
        try:
            return find_and_load(name, importer)
        finally:
            self._claim()
            self.loading.pop()

    def _import(
        self, name: str, globals: "Any" = None, locals: "Any" = None, fromlist: "Any" = (), level: int = 0
    ) -> ModuleType:
        module = plain_import(name, globals, locals, fromlist, level)
        if self.recording:  # a library may have kept this function
            if level:
                package = globals.get("__package__") or globals["__name__"]
                name = machinery._resolve_name(name, package, level)
            self._need(name)
            for item in fromlist or ():
                for leaf in getattr(module, "__all__", ()) if item == "*" else (item,):
                    if f"{name}.{leaf}" in sys.modules:
                        self._need(f"{name}.{leaf}")
        return module


graph = ImportGraph()
graph.record()
