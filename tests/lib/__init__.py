"""Drives real HTCondor and collectd daemons, on a machine that is thrown away afterwards."""

import os

if os.environ.get("SLOTMEM_THROWAWAY") != "1":
    raise SystemExit("These tests add users, rewrite /etc and kill processes, so they run only "
                     "on a throwaway machine: use tests/run or tests/harness/enter.")
