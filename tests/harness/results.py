"""Runs tests as `python3 -m unittest` does, and reports each result in a form that tests/run reads.

Usage: python3 -m harness.results [unittest's options] NAME...
       python3 -m harness.results --leave FILE...    (only counts their tests as left)

A record is a line of JSON after the character RS (RFC 7464). Records share standard output with
whatever the tests print, so they need no other way out of a pool or a guest.

A test whose class or module sets LONG = True runs only if SLOTMEM_ALL_TESTS is 1."""

import ast
import json
import os
import sys
import time
import unittest
from pathlib import Path
from typing import Iterable, Iterator

SEPARATOR = "\x1e"
NO_TEST_FOUND = 5


def record(event: str, **fields: object) -> None:
    print(SEPARATOR + json.dumps({"event": event, **fields}), flush=True)


def count_tests(files: Iterable[Path]) -> int:
    """For long tests that could be loaded only in a guest, or in a root that is not built."""
    return sum(isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
               for path in files for node in ast.walk(ast.parse(path.read_text())))


def each_test(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from each_test(member) if isinstance(member, unittest.TestSuite) else [member]


def is_left(test: unittest.TestCase) -> bool:
    long = getattr(test, "LONG", getattr(sys.modules[type(test).__module__], "LONG", False))
    return long and os.environ.get("SLOTMEM_ALL_TESTS") != "1"


class Result(unittest.TestResult):
    """A test has one record, once its subtests and clean-ups are over."""

    def __init__(self) -> None:
        super().__init__()
        self.current: unittest.TestCase | None = None

    def startTest(self, test):
        super().startTest(test)
        self.current, self.started = test, time.monotonic()
        self.outcome = {"event": "passed"}

    def stopTest(self, test):
        super().stopTest(test)
        record(**self.outcome, test=test.id(), seconds=round(time.monotonic() - self.started, 1))
        self.current = None

    def note(self, test, event, **fields):
        if self.current is None:  # The set-up or clean-up of a class or a module.
            record(event, test=test.id(), **fields)
        elif self.outcome["event"] != "failed":
            self.outcome = {"event": event, **fields}

    def addError(self, test, err):
        super().addError(test, err)
        self.note(test, "failed")

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self.note(test, "failed")

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err)
        if err:
            self.note(test, "failed")

    def addUnexpectedSuccess(self, test):
        super().addUnexpectedSuccess(test)
        self.note(test, "failed")

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.note(test, "skipped", reason=reason)


class Runner:
    def __init__(self, failfast: bool = False, **_: object) -> None:
        self.failfast = failfast

    def run(self, suite: unittest.TestSuite) -> None:
        tests = list(each_test(suite))
        chosen = [test for test in tests if not is_left(test)]
        record("began", found=len(tests), left=len(tests) - len(chosen))
        result = Result()
        result.failfast = self.failfast
        unittest.TestSuite(chosen).run(result)
        for test, trace in result.errors + result.failures:
            print(f"{'=' * 70}\nFAIL {test.id()}\n{trace}")
        record("ended")
        sys.exit(NO_TEST_FOUND if not tests else 0 if result.wasSuccessful() else 1)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--leave"]:
        count = count_tests(map(Path, sys.argv[2:]))
        record("began", found=count, left=count)
        record("ended")
    else:
        unittest.main(module=None, testRunner=Runner)
