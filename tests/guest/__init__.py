"""Tests that need cgroups, swap or an OOM killer of their own."""

import os

if os.environ.get("SLOTMEM_GUEST") not in ("v1", "v2"):
    raise SystemExit("These tests change cgroups and run out of memory, so they run only in a "
                     "guest: use tests/guest/run.")
