"""Hides preloaded modules, and brings each back with just what a fresh import of it would have loaded."""

import sys
from collections.abc import Callable
from itertools import compress
from types import ModuleType
from typing import Any

from .imports import ImportGraph, find_and_load, machinery

_DIGITS_AS_FLAGS = bytes.maketrans(b"01", b"\0\1")


class HiddenModules:
    """The preloaded modules, taken out of sight. It is made in a warm interpreter and used in its children.

    A set of modules is an integer with a bit for each, so a child works out what to show without touching them.
    """

    def __init__(self, graph: ImportGraph) -> None:
        names = [name for name in sys.modules if name not in graph.at_start]
        self.entries = [(name, sys.modules[name]) for name in names]
        self.place = {name: place for place, (name, _) in enumerate(self.entries)}
        closures = graph.closures({name: 1 << place for name, place in self.place.items()})
        self.closures = [closures[name] for name in names]
        self.shown = 0
        self.attributes = [_detach(name) if name not in graph.inseparable else None for name in names]
        for name in names:
            del sys.modules[name]
        self.visible = len(sys.modules)
        self.after_import: Callable[[], None] = lambda: None

    def restore(self) -> None:
        """Put everything back, so that a further warm-up can continue from here."""
        self._show((1 << len(self.entries)) - 1)

    def install(self, after_import: Callable[[], None]) -> None:
        """Serve imports from the hidden modules, and call after_import as each one ends."""
        while len(sys.modules) > self.visible:  # the fork server's own, which some Pythons import lazily
            sys.modules.popitem()
        self.after_import = after_import
        machinery._find_and_load = self._load

    def _show(self, modules: int) -> None:
        flags = f"{modules & ~self.shown:b}".encode().translate(_DIGITS_AS_FLAGS)[::-1]
        self.shown |= modules
        for name, module in compress(self.entries, flags):
            sys.modules.setdefault(name, module)
        for namespace, leaf, module in filter(None, compress(self.attributes, flags)):
            namespace[leaf] = module

    def _load(self, name: str, importer: Any) -> ModuleType:
        try:
            if name in self.place and name not in sys.modules:
                self._show(self.closures[self.place[name]])
            return find_and_load(name, importer)
        finally:
            self.after_import()


def _detach(name: str) -> tuple[dict[str, Any], str, ModuleType] | None:
    """Take a module out of its package's attributes, and return what puts it back."""
    parent, _, leaf = name.rpartition(".")
    try:
        namespace = object.__getattribute__(sys.modules[parent], "__dict__")  # past any lazy loader
    except (KeyError, AttributeError):
        return None
    if leaf in namespace and namespace[leaf] is sys.modules[name]:
        return namespace, leaf, namespace.pop(leaf)
    return None
