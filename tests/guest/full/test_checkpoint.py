"""A job that checkpoints is started again in its slot, where HTCondor makes its cgroup anew."""

import json

from lib.kinds import submit_checkpointing
from lib.slotmem import JOURNAL
from lib.system import read

from ..elastic_node import wait_first_in_line
from .case import KindTest


class Checkpoint(KindTest):
    # On a claim that has run out, HTCondor 25 sends the job back to the queue.
    SETTINGS = "CLAIM_WORKLIFE = 1200"
    DROP_INS = "elastic"

    def test_it_borrows_before_a_checkpoint_and_again_after_it(self):
        self.lend()
        job = self.ready(submit_checkpointing(
            self.pool, "leak 170 40 report @ready wait @go", "leak 200 40 report @again wait @end",
            128))
        job.mailbox.send("go")
        wait_first_in_line(job.mailbox.wait("again").pid)
        self.assert_ends_cleanly(job, 200)

    def test_it_stays_the_same_job_and_keeps_a_peak_that_no_sample_saw(self):
        self.start_collectd()
        job = self.ready(submit_checkpointing(
            self.pool, "touch 30 report @ready wait @go spike 70 0",
            "touch 50 report @again wait @end", 128))
        self.expect_slot(job, used=30, limit=128)
        job.mailbox.send("go")
        job.mailbox.wait("again")
        self.expect_slot(job, used=50, peak=100, limit=128)
        self.assertEqual(max(self.known("node/node_slots-running")), 1)
        self.assert_ends_cleanly(job, 100)
        self.assertEqual([json.loads(line)["job"] for line in read(JOURNAL).splitlines()], [job.id])
