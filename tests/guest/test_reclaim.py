"""The node's real headroom runs out while two jobs borrow."""

from lib import elastic
from lib.policies import policy
from lib.system import MIB, alive, wait_for

from .elastic_node import ElasticTest

CGROUPS = ["v1"]
LONG = True


class Reclaim(ElasticTest):
    def test_the_largest_borrower_is_stopped_and_that_is_enough(self):
        small, large = [self.ready(self.pool.submit(
            f"touch 200 report @ready wait @go touch {more} hold", 256)) for more in (100, 280)]
        self.start_collectd(policy("elastic"))
        for job in small, large:
            self.expect_slot(job, limit=512)
            job.mailbox.send("go")
        self.expect_slot(small, exceeded=44)
        self.expect_slot(large, exceeded=224, limit=512)

        reserve = self.collectd.latest("node/node_bytes-available") / MIB + 150
        self.collectd.stop()
        self.start_collectd(policy("elastic", Reserve=f"{reserve:.0f}M"))
        self.assertRegex(elastic.wait_held(large), r"used 48\d MiB .* allocated 256 MiB")
        self.collectd.wait_line(f'action "requeue" for job {large.id} .*: done')
        wait_for(lambda: self.collectd.latest("node/node_bytes-headroom") > 0, "headroom")
        self.collectd.wait_samples(5)
        self.assertTrue(alive(small.pid))
        self.assertNotIn("held", small.events())
        self.assertEqual(self.known("node/actions_done-requeue")[-1], 1)
