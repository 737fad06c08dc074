"""What each owner's jobs add up to: the advice, and the runs that slotmem stopped."""

import json
import math

from lib.system import MIB, run, wait_for
from pool.case import PoolCase

HTCONDOR = "23"


class Accounts(PoolCase):
    LONG = True

    def test_only_a_run_that_slotmem_stopped_counts_and_advice_is_that_of_report(self):
        self.start()
        once = "requirements = NumJobStarts == 0"
        stopped = self.pool.submit("touch 30 hold", 500, "alice", once)
        large = self.pool.submit("touch 150 wait @go", 500, "bob")
        small = self.pool.submit("touch 20 wait @go", 500, "bob")
        for job, mib in (stopped, 30), (large, 150), (small, 20):
            self.wait_used(job, mib)
            self.wait_identified(job)
        self.collectd.wait_samples(2)
        self.assertTrue(math.isnan(self.collectd.latest("node/owner_advised_bytes-bob")))

        def reported(count):
            groups = json.loads(run("slotmem", "report", "--json").stdout)["groups"]
            return [group for group in groups if group["owner"] == "bob"][count - 1:] and groups

        run("slotmem", "vacate", stopped.id)
        self.wait_counter("owner_jobs_stopped-alice", 1)
        for count, job in enumerate((large, small), 1):
            job.mailbox.send("go")
            groups = wait_for(lambda: reported(count), "the job's end in the report")
        self.collectd.wait_samples(2)
        advised = max(group["request_memory_mib"] for group in groups if group["owner"] == "bob")
        self.assertGreaterEqual(advised, 180)
        self.wait_counter("owner_advised_bytes-bob", advised * MIB)
        self.wait_counter("owner_jobs_stopped-bob", 0)
