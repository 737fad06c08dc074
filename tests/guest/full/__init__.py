"""Tests that need the guest of make-full-image. `tests/guest/run kinds` runs them."""

from harness.results import each_test

from .. import by_settings, modules_of


def load_tests(loader, suite, _):
    suite.addTests(by_settings(test for module in modules_of(__name__)
                               for test in each_test(loader.loadTestsFromModule(module))))
    return suite
