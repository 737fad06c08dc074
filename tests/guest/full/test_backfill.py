"""Jobs in a primary and a backfill slot, each in a cgroup of its own."""

from lib.kinds import BACKFILL
from lib.system import MIB

from .case import KindTest


class Backfill(KindTest):
    SETTINGS = BACKFILL

    def test_its_memory_counts_once_and_each_job_has_its_own_figures(self):
        self.start_collectd()
        steps = "touch {} report @ready wait @end"
        filler = self.ready(self.pool.submit(steps.format(40), 1024, extra="+BackfillJob = true"))
        primary = self.ready(self.pool.submit(steps.format(20), 256, owner="bob"))
        self.assertEqual((filler.at, primary.at), ("slot2_1", "slot1_1"))
        self.expect_slot(filler, used=40, allocated=1024, limit=1024)
        self.expect_slot(primary, used=20, allocated=256, limit=256)
        self.expect("node/node_bytes-unallocated", 1792)
        self.assertLessEqual(max(self.known("node/node_bytes-unallocated")), 3072 * MIB)
        self.end(primary)
        self.assert_ends_cleanly(filler, 40)
