"""Takes the shared libraries that a warm-up loaded out of the cost of a fork.

A library is five or six mappings, and the kernel copies and tears down the written ones page by page for every
program. Here it becomes two: its code, and a private view of a sealed file that holds its variables as they are
now. A fork skips such a view, and a program pays only for the pages that it touches.
"""

import contextlib
import ctypes
import itertools
import os
import struct
from typing import NamedTuple

from . import linux

_PAGE = os.sysconf("SC_PAGE_SIZE")
_LIBRARY = struct.Struct("PPPH")  # dl_phdr_info: base, name, headers, their number
_HEADER = struct.Struct("IIQQQQQQ")  # Elf64_Phdr
_LOADED, _WRITABLE = 1, 2
_READ_EXECUTE, _READ_WRITE, _PRIVATE_AND_FIXED = 5, 3, 0x12
# Variables that start as zeros and take more than this are buffers, mostly untouched.
_MOST_BLANK = 1 << 20


class _Segment(NamedTuple):
    start: int
    size: int
    writable: bool


def _loaded() -> dict[int, list[_Segment]]:
    """Return each library's segments in whole pages, by the address of its headers."""
    found = {}

    def note(library: int, _size: int, _data: int) -> int:
        base, _, address, count = _LIBRARY.unpack(ctypes.string_at(library, _LIBRARY.size))
        headers = _HEADER.iter_unpack(ctypes.string_at(address, count * _HEADER.size))
        found[address] = [
            _pages(base + start, size if size - stored <= _MOST_BLANK else stored, bool(flags & _WRITABLE))
            for kind, flags, _, start, _, stored, size, _ in headers
            if kind == _LOADED and size
        ]
        return 0

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)(note)
    ctypes.CDLL(None).dl_iterate_phdr(callback, None)
    return found


def _pages(start: int, size: int, writable: bool) -> _Segment:
    first = start - start % _PAGE
    return _Segment(first, -(-(start + size - first) // _PAGE) * _PAGE, writable)


_of_the_interpreter: set[int] = set()


def spare_those_loaded() -> None:
    """Leave alone the libraries that are loaded now. This module runs on them, so their variables do not hold still."""
    _of_the_interpreter.update(_loaded())


def compact() -> None:
    """Call it with one thread and no garbage collection, so that no library runs meanwhile."""
    libraries = [segments for address, segments in _loaded().items() if address not in _of_the_interpreter]
    for segments in libraries:
        if code := list(itertools.takewhile(lambda segment: not segment.writable, segments)):
            with contextlib.suppress(OSError):
                linux.call("mprotect", code[0].start, code[-1].start + code[-1].size - code[0].start, _READ_EXECUTE)

    variables = [segment for segments in libraries for segment in segments if segment.writable and segment.size]
    with open(linux.memory_file(sealable=True), "wb", buffering=0) as file:
        try:
            for start, size, _ in variables:
                if file.write((ctypes.c_char * size).from_address(start)) != size:
                    return
            linux.seal(file.fileno())
        except OSError:  # a library has closed some of its pages, or files may not be that large
            return
        offset = 0
        for start, size, _ in variables:
            linux.call("mmap", start, size, _READ_WRITE, _PRIVATE_AND_FIXED, file.fileno(), offset)
            offset += size
