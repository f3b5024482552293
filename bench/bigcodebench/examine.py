"""Finds what a failed test called, asserted and compared. It follows evidence.py, and is given error and sources."""

import ast
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence import Findings, frames_of

    error, sources = Exception(), dict[str, str]()  # which the sandbox sets


def add_test(found: "Findings") -> None:
    frames = frames_of(error, "<tests>")
    (test, test_line), (_, line) = frames[0], frames[-1]
    found.add("test", test.f_code.co_name)
    calls = [node for node in ast.walk(ast.parse(sources["<tests>"])) if isinstance(node, ast.Call)]
    before = [
        c for c in calls if ast.unparse(c.func) == "task_func" and test.f_code.co_firstlineno <= c.lineno <= test_line
    ]
    if before:
        found.add("input", ast.unparse(max(before, key=lambda call: call.lineno)))
    if found.line:
        return
    for call in calls:
        if call.lineno <= line <= (call.end_lineno or 0) and "assert" in ast.unparse(call.func):
            found.add("assertion", ast.unparse(call))
            add_sides(found, call)
            return
    found.add("assertion", sources["<tests>"].split("\n")[line - 1].strip())


def add_sides(found: "Findings", call: ast.Call) -> None:
    """Take the two values of a test for equality from the frame of the function that compared them."""
    name = ast.unparse(call.func).lower()
    if len(call.args) < 2 or "not" in name or not name.endswith(("equal", "equals", "allclose")):
        return
    if "greater" in name or "less" in name:
        return
    entry, callee = error.__traceback__, None
    while entry:
        if entry.tb_frame.f_code.co_filename == "<tests>" and entry.tb_next:
            callee = entry.tb_next.tb_frame
        entry = entry.tb_next
    if callee and "assert" in callee.f_code.co_name:
        parameters = [name for name in callee.f_code.co_varnames if name != "self"]
        produced, expected = (callee.f_locals[name] for name in parameters[:2])
        # Tests write the two in either order.
        if (
            isinstance(call.args[0], ast.Constant | ast.List | ast.Dict)
            or "expect" in ast.unparse(call.args[0]).lower()
        ):
            produced, expected = expected, produced
        found.compare(produced, expected)


def examine() -> None:
    found = Findings()
    if frames := frames_of(error, "<answer>"):
        found.line = frames[-1][1]
    elif isinstance(error, SyntaxError) and error.filename == "<answer>":
        found.line = error.lineno or 0
    try:
        if frames_of(error, "<tests>"):
            add_test(found)
    finally:
        found.save()


examine()
