"""A job that checkpoints is started again by the same starter, in new mounts."""

import json

from lib import slotmem
from lib.kinds import submit_checkpointing
from lib.system import alive, read, run, wait_for
from pool.case import PoolCase
from pool.sharedcase import INTERVAL


class Checkpoint(PoolCase):
    def test_it_is_the_same_job_with_its_peak_and_leaves_nothing(self):
        self.start(interval=INTERVAL)
        job = submit_checkpointing(
            self.pool, "touch 90 report @ready wait @go",
            "detach touch 10 report @helper wait @end -- touch 20 tmpfs /dev/shm/file 30 "
            "report @again wait @end", 128)
        slot = self.wait_identified(job)
        self.wait_used(job, 90)
        job.mailbox.send("go")
        job.mailbox.wait("again")
        self.wait_used(job, 60)
        self.wait_mib(f"{slot}/slot_bytes-shared", 30)
        self.wait_mib(f"{slot}/slot_bytes-peak", 90)
        self.assertIn("no proven leftover", run("slotmem", "reap").stdout)
        self.assertTrue(alive(job.mailbox.wait("helper").pid))
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.assertEqual(self.highest("node/node_slots-running"), 1)
        job.mailbox.send("end")
        lines = wait_for(lambda: read(slotmem.JOURNAL).splitlines(), "the journal")
        self.assertEqual([json.loads(line)["job"] for line in lines], [job.id])
        self.assert_mib(json.loads(lines[0])["peak_bytes"], 90)
