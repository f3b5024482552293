"""A task's inputs. The data is JSON, so MBPP's tuples, sets and complex numbers must be restored, task by task."""

import json
from collections.abc import Callable
from typing import Any

TASK = ""
Conversion = Callable[[Any], Any]


def each(convert: Conversion) -> Conversion:
    return lambda items: [convert(item) for item in items]


def at(place: int, convert: Conversion) -> Conversion:
    return lambda items: [convert(item) if here == place else item for here, item in enumerate(items)]


def tuples_throughout(value: Any) -> Any:
    return tuple(map(tuples_throughout, value)) if isinstance(value, list) else value


def tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


# How to convert the list of one call's arguments, and for which of MBPP's tasks.
CONVERSIONS: list[tuple[Conversion, str]] = [
    (each(tuple), "2 116 132 222 261 273 394 421 424 429 470 560 579 596 616 630 726 740 744 809"),
    (each(each(tuple)), "63 64 70 94 120 237 272 299 409 473 614 780"),
    (each(lambda rows: tuple(map(tuple, rows))), "259 445"),
    (at(0, tuple), "250 405 446 720 763 808"),
    (at(1, tuple), "106 750"),
    (at(0, each(tuple)), "75 413 753"),
    (at(0, lambda items: tuple(map(tuple_if_list, items))), "278"),
    (at(0, lambda table: {key: tuple(items) for key, items in table.items()}), "722"),
    (at(0, complex), "252"),
    (lambda pair: [float(pair[0]), complex(pair[1])], "124"),
    (tuples_throughout, "580 615 791"),
]


def suites(data: str) -> list[list[Any]]:
    matching = (convert for convert, numbers in CONVERSIONS if TASK in [f"Mbpp/{n}" for n in numbers.split()])
    return list(map(each(next(matching, list)), json.loads(data)))
