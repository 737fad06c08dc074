"""Tests that need cgroups, swap or an OOM killer of their own."""

import importlib
import os
from pathlib import Path

if os.environ.get("SLOTMEM_GUEST") not in ("v1", "v2"):
    raise SystemExit("These tests change cgroups and run out of memory, so they run only in a "
                     "guest: use tests/guest/run.")


def load_tests(loader, suite, _):
    """Gives `python3 -m unittest guest` the modules whose CGROUPS has this guest's version."""
    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        module = importlib.import_module(f"guest.{path.stem}")
        assert module.CGROUPS and {*module.CGROUPS} <= {"v1", "v2"}, f"{path} would never run"
        if os.environ["SLOTMEM_GUEST"] in module.CGROUPS:
            suite.addTests(loader.loadTestsFromModule(module))
    return suite
