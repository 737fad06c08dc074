"""Adds up the records of harness/results.py, and libcheck's TAP log."""

import json
from collections import Counter
from dataclasses import dataclass, field

from .results import NO_TEST_FOUND, SEPARATOR

TIMED_OUT = 124


@dataclass
class Tally:
    passed: int = 0
    left: int = 0
    failures: list[str] = field(default_factory=list)
    skips: Counter[str] = field(default_factory=Counter)
    found: int = 0
    unfinished: int = 0

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.left += other.left
        self.failures += other.failures
        self.skips += other.skips

    def take(self, line: str) -> dict | None:
        """Counts the record in a line of output, if it has one, and returns it."""
        try:
            record = json.loads(line.rpartition(SEPARATOR)[2]) if SEPARATOR in line else None
            event = record["event"]
        except (ValueError, TypeError, KeyError):
            return None
        if event == "began":
            self.found += record["found"]
            self.left += record["left"]
            self.unfinished += 1
        elif event == "ended":
            self.unfinished -= 1
        elif event == "passed":
            self.passed += 1
        elif event == "skipped":
            self.skips[record["reason"]] += 1
        else:
            self.failures.append(record["test"])
        return record

    def take_tap(self, text: str) -> None:
        """A line is `ok 1 - FILE:GROUP:TEST: Passed`, and the last one is the plan, `1..N`."""
        self.unfinished += 1
        for line in text.splitlines():
            if line.startswith("ok "):
                self.passed += 1
            elif line.startswith("not ok "):
                self.failures.append(line.partition(" - ")[2])
            elif line.startswith("1.."):
                self.found += int(line[3:])
                self.unfinished -= 1

    def close(self, status: int, may_be_empty: bool) -> None:
        """A suite that ends badly is a failure even if none of its tests reported one."""
        if status == TIMED_OUT:
            self.failures.append("timed out")
        elif status not in (0, NO_TEST_FOUND) and (self.unfinished or not self.failures):
            self.failures.append(f"ended with status {status}")
        elif self.unfinished:
            self.failures.append("ended before its report")
        elif (status == NO_TEST_FOUND or not self.found) and not may_be_empty:
            self.failures.append("ran no test")

    def counts(self) -> str:
        skipped = f", {self.skips.total()} skipped" if self.skips else ""
        return f"{self.passed} passed, {len(self.failures)} failed{skipped}"

    def __str__(self) -> str:
        return "\n".join([
            *(f"SKIP {count}: {reason}" for reason, count in self.skips.items()),
            *([f"{self.left} more are left to `make test-all`"] if self.left else []),
            *(f"FAIL {name}" for name in self.failures), self.counts()])
