"""The base of every test that runs daemons."""

import unittest


class LoggedCase(unittest.TestCase):
    """A failure is shown at once, with the daemons' logs as they were before the clean-up."""

    def logs(self) -> str:
        return ""

    def shortDescription(self) -> None:
        """A docstring would otherwise take the place of the test's name on its result line."""

    def run(self, result):
        earlier = {test for test, _ in result.failures + result.errors}
        self._problems = lambda: [text for test, text in result.failures + result.errors
                                  if test not in earlier]
        return super().run(result)

    def doCleanups(self):
        try:
            # unittest gives its own report only at the end, which a timeout may never reach.
            if problems := self._problems():
                print(*problems, self.logs(), sep="\n", flush=True)
        except (AssertionError, OSError) as error:
            print(f"The logs could not be read: {error}", flush=True)
        return super().doCleanups()
