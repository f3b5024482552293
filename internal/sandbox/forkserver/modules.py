"""Hides preloaded modules, and brings each back with just what a fresh import of it would have loaded.

This module loads first and imports only what every interpreter has, so that it sees all other imports.
"""

import _frozen_importlib
import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import Any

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

    def closure(self, name: str, skip: "set[str]") -> "set[str]":
        """Return the names that an import of name asks for, directly or not, without passing through skip."""
        found: set[str] = set()
        todo = [name]
        while todo:
            name = todo.pop()
            if name and name not in found and name not in skip:
                found.add(name)
                todo.append(name.rpartition(".")[0])
                todo.extend(self.needs.get(name, ()))
        return found

    def _need(self, name: str) -> None:
        self.needs.setdefault(self.loading[-1], set()).add(name)

    def _claim(self) -> None:
        """Charge to the loading module the entries that it put in sys.modules by hand."""
        if len(sys.modules) == len(self.known):
            return
        for name in reversed(list(sys.modules)):
            if name not in self.known:
                self.known.add(name)
                self._need(name)
                self.needs.setdefault(name, set()).add(self.loading[-1])
                if len(sys.modules) == len(self.known):
                    return
        self.known = set(sys.modules)

    def _load(self, name: str, importer: "Any") -> "ModuleType":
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
    ) -> "ModuleType":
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


class Stage:
    """One step by which hidden modules come back: entries of sys.modules, and attributes of their packages."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.modules: dict[str, ModuleType] = {}
        self.attributes: list[tuple[dict[str, Any], str, ModuleType]] = []

    def show(self) -> None:
        sys.modules.update(self.modules)
        for namespace, leaf, module in self.attributes:
            namespace[leaf] = module


class HiddenModules:
    """The preloaded modules, taken out of sight. It is made in a warm interpreter and used in its children."""

    def __init__(self, graph: ImportGraph) -> None:
        self.graph = graph
        self.hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name not in graph.at_start}
        self.shown: set[str] = set()
        self.attributes: dict[str, tuple[dict[str, Any], str, ModuleType]] = {}
        self.after_import: Callable[[], None] = lambda: None
        self.depth = 0
        arrives_with: dict[str, set[str]] = {}
        for name, module in self.hidden.items():
            parent, _, leaf = name.rpartition(".")
            try:
                namespace = object.__getattribute__(self.hidden.get(parent) or sys.modules[parent], "__dict__")
            except (KeyError, AttributeError):
                continue
            if namespace.get(leaf) is not module:
                continue
            if parent not in arrives_with:
                arrives_with[parent] = graph.closure(parent, graph.at_start)
            if name not in arrives_with[parent]:
                self.attributes[name] = (namespace, leaf, namespace.pop(leaf))

    def restore(self) -> None:
        """Put everything back, so that a further warm-up can continue from here."""
        self._stage(self.hidden).show()

    def install(self, after_import: "Callable[[], None]") -> None:
        """Serve imports from the hidden modules, and call after_import when an outermost one ends."""
        self.after_import = after_import
        machinery._find_and_load = self._load

    def _stage(self, names: "Iterable[str]") -> Stage:
        stage = Stage()
        for name in names:
            stage.names.add(name)
            if name in self.hidden and name not in sys.modules:
                stage.modules[name] = self.hidden[name]
                if name in self.attributes:
                    stage.attributes.append(self.attributes[name])
        return stage

    def reveal(self, name: str) -> None:
        stage = self._stage(self.graph.closure(name, self.shown) - self.graph.at_start)
        stage.show()
        self.shown |= stage.names

    def _load(self, name: str, importer: "Any") -> "ModuleType":
        self.depth += 1
        try:
            if name in self.hidden and name not in self.shown and name not in sys.modules:
                self.reveal(name)
            return find_and_load(name, importer)
        finally:
            self.depth -= 1
            if not self.depth:
                self.after_import()


graph = ImportGraph()
graph.record()
