"""On cgroup v1 the kernel gives no guarantee, so only unallocated memory is lent."""

from lib import elastic
from lib.system import alive

from .elastic_node import ElasticTest, doctor_says, limit_mib, outcome

CGROUPS = ["v1"]
LONG = True


class Reclaim(ElasticTest):
    def test_a_fully_allocated_node_lends_nothing_and_doctor_says_why(self):
        self.lend(Reserve="400M")  # That is more than the RAM beyond MEMORY.
        self.collectd.wait_samples(2)
        self.assertIn("lends unallocated memory only, as the node has cgroup v1", doctor_says())
        _, job = self.start_jobs(("report @ready hold", 1280),
                                 ("touch 200 report @ready wait @go leak 100 10", 256))
        job.mailbox.send("go")
        self.assertIn("Code 34", outcome(job))
        self.assertEqual(self.collectd.lines('action "lend"'), [])

    def test_when_the_room_goes_the_younger_borrower_is_held_and_that_is_enough(self):
        self.lend()
        old, young = [self.start_jobs((
            "touch 200 report @ready wait @go leak 100 10 report @grown hold", 256))[0]
            for _ in range(2)]
        self.assertEqual([limit_mib(job.pid) for job in (old, young)], [256, 256])
        for job in old, young:
            job.mailbox.send("go")
        for job in old, young:
            job.mailbox.wait("grown")
        self.wait_node("PartitionableSlot && SlotmemBorrowed > 0")

        self.collectd.wait_samples(2)
        available = self.collectd.latest("node/node_bytes-available") / 2**20
        self.collectd.stop()
        self.start_lending(Reserve=f"{2 * (available + 120):.0f}M")
        self.assertRegex(elastic.wait_held(young), r"used 30\d MiB .* allocated 256 MiB")
        self.collectd.wait_line(f'action "stop" for job {young.id} .*: done')
        self.collectd.wait_samples(5)
        self.assertTrue(alive(old.pid))
        self.assertNotIn("held", old.events())
