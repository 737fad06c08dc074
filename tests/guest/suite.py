"""The guest's side of run: runs the named tests, and prints one line for each."""

import sys
import unittest

from lib.runner import LineResult

from .node import CGROUP, start_condor


class Lines(LineResult):
    def say(self, word, test, suffix=""):
        print(f"{word} {CGROUP}.{test.id().removeprefix('guest.')}{suffix}")


def main(names):
    start_condor()
    result = Lines()
    for name in names:
        unittest.defaultTestLoader.loadTestsFromName(f"guest.{name.partition('.')[2]}").run(result)
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
