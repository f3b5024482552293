"""Lays out a warm interpreter's memory so that a fork, and what follows it, touch few pages.

A page fault costs about as much as a hundred lines of Python, and a short program takes thousands. Nothing here
changes what a program computes, and each step may be refused by an older kernel or C library.
"""

import contextlib
import ctypes
import gc
from collections.abc import Callable

from . import linux

_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20
_plugs: list[object] = []


def _take_arenas_from_malloc() -> None:
    """Have Python's own allocator draw on the C heap, which GLIBC_TUNABLES backs with huge pages.

    The older arenas must then never be freed. It runs as this module loads, when the full ones hold the interpreter
    itself; it pins the others. The process must end by os._exit.
    """
    _plugs.extend([bytes(400) for _ in range(5000)][::8])
    with contextlib.suppress(AttributeError):
        raw = (ctypes.c_void_p * 5)()  # context, malloc, calloc, realloc, free
        ctypes.pythonapi.PyMem_GetAllocator(0, raw)
        ctypes.pythonapi.PyObject_SetArenaAllocator((ctypes.c_void_p * 3)(raw[0], raw[1], raw[4]))


def fill_holes() -> None:
    """Use up the free blocks between live objects, so that new objects lie side by side on few pages."""
    gc.collect()
    empty = b"".__sizeof__()
    for size in range(512, 31, -16):
        make: Callable[[int], object] = bytes if size > empty else complex
        row = 3072 // size
        for _ in range(1000):
            _plugs.extend(map(make, [size - empty] * 4 * row))
            if any(id(_plugs[-last]) - id(_plugs[-last - row]) == row * size for last in (1, row, 2 * row)):
                break


def flush_method_cache() -> None:
    """Fill the interpreter's cache of attribute look-ups with one name.

    Replacing an entry writes to the name that it held, and those left by imports lie all over the heap.
    """

    class Changing:
        count = 0

    for _ in range(4096):
        Changing.count += 1


def settle() -> None:
    # A collection writes to every object that it visits. Rarer ones also spare a program the work.
    gc.freeze()
    gc.set_threshold(10_000, 5, 10)
    gc.enable()
    # A fork copies one entry for a huge page, in place of 512.
    with open("/proc/self/maps") as lines:
        heap = [line.split()[0].split("-") for line in lines if line.endswith("[heap]\n")]
    for start, end in heap:
        for page in range(-(-int(start, 16) // _HUGE_PAGE), int(end, 16) // _HUGE_PAGE):
            with contextlib.suppress(OSError):
                linux.call("madvise", page * _HUGE_PAGE, _HUGE_PAGE, _MADV_COLLAPSE)


def data_bytes() -> int:
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith("VmData:")) << 10


_take_arenas_from_malloc()
