"""When a result counts as right."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # its source comes before this one
    from evidence import first_difference

TASK, TOLERANCE = "", 0.0

# The order of a result's items does not matter.
ANY_ORDER = ("Mbpp/2", "Mbpp/7", "Mbpp/111", "Mbpp/140", "Mbpp/232", "Mbpp/579", "Mbpp/769")
# The reference returns a match or None, and an answer may return a Boolean.
MATCH_OR_NONE = ("Mbpp/737", "Mbpp/787", "Mbpp/794")


def check(cases: Iterable[tuple[list[Any], Any, Any]]) -> None:
    tolerance = TOLERANCE
    for arguments, produced, expected in cases:
        if TASK == "HumanEval/32":
            height = sum(factor * math.pow(produced, power) for power, factor in enumerate(arguments[0]))
            assert abs(height) <= tolerance, f"Any root will do, but the polynomial is {height} there."
            continue
        # Once a float is expected, the tolerance stays for the rest of the list.
        if not tolerance and _holds_floats(expected):
            tolerance = 1e-6
        if not (_matches(arguments, produced, expected) or (tolerance and _close(produced, expected, tolerance))):
            # A value that came as a hash has no parts to compare.
            whole = "Digest" not in (type(produced).__name__, type(expected).__name__)
            difference = first_difference(produced, expected) if whole and TASK not in ANY_ORDER else None
            raise AssertionError(difference[1] if difference else "")


def _matches(arguments: list[Any], produced: Any, expected: Any) -> Any:
    if TASK in ANY_ORDER:
        return set(produced) == set(expected)
    if TASK in MATCH_OR_NONE:
        return (produced if isinstance(produced, bool) else produced is not None) == (expected is not None)
    if produced == expected:
        return True
    if TASK == "Mbpp/581":  # The pyramid's height may be read as upright, and not as along a face.
        edge, height = arguments
        return abs(produced - round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2))) <= TOLERANCE
    if TASK == "Mbpp/558":  # The shorter number may be padded with zeros.
        width = max(len(str(number)) for number in arguments)
        first, second = (str(number).zfill(width) for number in arguments)
        return produced == sum(abs(int(a) - int(b)) for a, b in zip(first, second, strict=True))
    return False


def _holds_floats(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(item, float) for item in items)


def _close(produced: Any, expected: Any, tolerance: float) -> bool:
    if type(produced) is not type(expected) or (isinstance(expected, list | tuple) and len(produced) != len(expected)):
        return False
    return bool(__import__("numpy").allclose(produced, expected, rtol=1e-7, atol=tolerance))
