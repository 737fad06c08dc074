"""Lending under hard limits, with the shipped elastic policy and drop-ins."""

from lib import elastic
from lib.elastic import runs, slot_sizes, wait_held

from .elastic_node import ElasticTest, limit_mib

CGROUPS = ["v2"]  # test_reclaim lends on v1

BURST = "touch 350 report @done"
SLOW = "touch 200 report @ready wait @go leak 150 30 report @done"


class Grow(ElasticTest):
    def test_a_job_that_outgrows_its_limit_is_killed_without_a_loan_and_finishes_with_one(self):
        # These three fill the node's 4096 MiB, and leave its RAM idle.
        filler = self.pool.submit("report @ready hold", 4096 - 2 * 256, "bob")
        burst, slow = self.pool.submit(BURST, 200), self.pool.submit(SLOW, 200)
        slow.mailbox.send("go")
        for job in burst, slow:
            self.assertIn("Code 34", wait_held(job))
            self.assertEqual(job.mailbox.reports("done"), [])
        # With no collectd and no rights at the schedd, a job that the kernel killed is resized.
        for job in burst, slow:
            job.wait_ended()
            self.assertEqual(slot_sizes(job)[0], 256)
            self.assertIn(slot_sizes(job)[1:], ([384], [512]))

        # This one starts before collectd does, so only `grow` can raise its limit.
        slow = self.ready(self.pool.submit(f"{SLOW} wait @end", 200))
        self.assertEqual(limit_mib(slow.pid), 256)
        self.start_collectd(elastic.policy())
        self.wait_node("SlotmemGrant > 0")
        burst = self.pool.submit(f"{BURST} wait @end", 200)
        burst.mailbox.wait("done")
        self.collectd.wait_line(f'action "grow" for job {slow.id} .*: done')
        slow.mailbox.send("go")
        for job in burst, slow:
            self.assertEqual(limit_mib(job.mailbox.wait("done").pid), 512)
        self.wait_node("PartitionableSlot && Memory == 0 && SlotmemBorrowed == 256")
        self.assertEqual(limit_mib(self.ready(filler).pid), 4096 - 2 * 256)

        # A loan under way outlasts collectd, and no new one is made.
        self.collectd.stop()
        self.wait_node("PartitionableSlot && SlotmemBorrowed == 0 && SlotmemGrant == 0")
        self.assertEqual(limit_mib(slow.pid), 512)
        for job in burst, slow:
            job.mailbox.send("end")
        for job in burst, slow:
            job.wait_ended()
            self.assertEqual((runs(job), slot_sizes(job)), (1, [256]))
