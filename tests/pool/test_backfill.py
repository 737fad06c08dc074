"""A backfill slot offers its primary's memory a second time."""

import json

from lib.kinds import BACKFILL
from lib.system import MIB, run
from pool.case import PoolCase
from pool.sharedcase import INTERVAL


class Backfill(PoolCase):
    CONFIG = BACKFILL

    def wait_node(self, **mib):
        for name, size in mib.items():
            self.collectd.wait_value(f"node/node_bytes-{name}", size * MIB)

    def test_its_memory_counts_once_and_its_jobs_are_measured(self):
        self.start(interval=INTERVAL)
        self.wait_node(allocated=0, unallocated=3072, stranded=0)
        self.assertEqual(sorted(ad.get("BackfillSlot", False) for ad in self.pool.slot_ads()),
                         [False, True])
        self.assertEqual(json.loads(run("slotmem", "fit", "1G", "--json").stdout)["jobs_empty"], 3)
        filler = self.running("touch 40", 1024, extra="+BackfillJob = true")
        self.assertEqual(self.wait_identified(filler), "slot2_1")
        self.wait_used(filler, 40)
        self.wait_node(allocated=1024, unallocated=2048)
        self.running("touch 20", 2560, owner="bob")
        self.wait_node(allocated=3584, unallocated=0, stranded=0)
        self.assertEqual(self.highest("node/node_bytes-unallocated"), 3072 * MIB)
