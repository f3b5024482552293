"""Runs the class TestCases, and raises its first failure, which settles the verdict."""


def _run_tests() -> None:
    import sys
    import unittest
    from typing import Any

    raised: list[BaseException] = []

    class FirstFailure(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            raised.append(err[1])
            self.stop()

        addFailure = addError

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            if err:
                self.addError(test, err)

    sys.modules["__test__"] = sys.modules["__main__"]
    unittest.TestLoader().loadTestsFromTestCase(globals()["TestCases"]).run(FirstFailure())
    if raised:
        raise raised[0]


_run_tests()
