"""Runs a unittest module, and prints `PASS name`, `FAIL name` or `SKIP name: why` for each test.

Usage: python3 -m lib.runner MODULE [WORD...]    (only the tests whose names hold a WORD)
A failure's details follow it, indented, with what the test's `logs()` returns if it has one.
"""

import importlib
import sys
import textwrap
import time
import unittest
from typing import Any


class LineResult(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.details: list[str] = []
        self.started = time.monotonic()

    def say(self, word: str, test: unittest.TestCase, suffix: str = "") -> None:
        name = test.id().rpartition(".")[2].removeprefix("test_").rstrip(")")
        print(f"{word} {name}{suffix}", flush=True)

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started = time.monotonic()

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.say("PASS", test, f" ({time.monotonic() - self.started:.0f} s)")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.say("SKIP", test, f": {reason}")

    def addError(self, test: unittest.TestCase, error: Any) -> None:
        super().addError(test, error)
        self.details.append(self.errors[-1][1])
        if not isinstance(test, unittest.TestCase):
            self.stopTest(test)  # a class's set-up or tear-down
        elif hasattr(test, "logs") and len(self.details) == 1:
            self.details.append(test.logs())

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, error: Any) -> None:
        if error is not None:
            self.details.append(f"{subtest}\n")
            self.addError(test, error)

    def stopTest(self, test: unittest.TestCase) -> None:
        if self.details:
            self.say("FAIL", test)
            print(textwrap.indent("".join(self.details), "    "), flush=True)
            self.details.clear()


def main(module: str, *words: str) -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in words] or None
    result = LineResult()
    loader.loadTestsFromModule(importlib.import_module(module)).run(result)
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
