"""Tests that need cgroups, swap or an OOM killer of their own.

CGROUPS, in a module or a class, names the cgroup versions that it runs on. On v2, a class runs with
both versions of HTCondor, unless it names one in HTCONDOR."""

import importlib
import os
from pathlib import Path

from harness.results import each_test

if os.environ.get("SLOTMEM_GUEST") not in ("v1", "v2"):
    raise SystemExit("These tests change cgroups and run out of memory, so they run only in a "
                     "guest: use tests/guest/run.")

CGROUP = os.environ["SLOTMEM_GUEST"]
HTCONDOR = os.environ["SLOTMEM_GUEST_HTCONDOR"]


def modules_of(package):
    folder = Path(importlib.import_module(package).__file__).parent
    return [importlib.import_module(f"{package}.{path.stem}")
            for path in sorted(folder.glob("test_*.py"))]


def by_settings(tests):
    """Tests with the same settings run in a row, since each change restarts HTCondor."""
    return sorted(tests, key=lambda test: (test.SETTINGS, str(test.DROP_INS)))


def runs_here(test, module):
    cgroups = getattr(test, "CGROUPS", module.CGROUPS)
    version = getattr(test, "HTCONDOR", HTCONDOR)
    assert version in ("23", "25") and {*cgroups} & {"v1", "v2"}, f"{test} would never run"
    return CGROUP in cgroups and (CGROUP == "v1" or version == HTCONDOR)


def load_tests(loader, suite, _):
    suite.addTests(by_settings(
        test for module in modules_of(__name__)
        for test in each_test(loader.loadTestsFromModule(module)) if runs_here(test, module)))
    return suite
