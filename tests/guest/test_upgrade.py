"""A loan under a hard limit, made by the release, across an upgrade in place."""

import shutil

from lib import elastic, release
from lib.condor import CONFIG_DIR, DROP_IN
from lib.system import run

from .elastic_node import ElasticTest
from .node import stop_condor

CGROUPS = ["v2"]
LONG = True


class Upgrade(ElasticTest):
    HTCONDOR = "23"
    # The release's own drop-ins are copied by hand, and stay in force across the upgrade.
    DROP_INS = None

    def start_condor(self):
        release.require()
        stop_condor()
        release.install_released()
        self.addCleanup(release.upgrade)
        for name in "50-slotmem-schedd.conf", "50-slotmem.conf":
            copy = CONFIG_DIR / name.replace("50", "60")
            shutil.copy(DROP_IN.with_name(name), copy)
            self.addCleanup(copy.unlink)
        self.addCleanup(stop_condor)
        super().start_condor()

    def test_a_borrower_keeps_its_loan_borrows_more_and_finishes(self):
        self.lend()
        job, = self.start_jobs(("touch 200 report @ready wait @go touch 90 report @over wait @more "
                                "touch 130 report @done wait @end", 256))
        self.wait_memory_high(job)
        job.mailbox.send("go")
        self.expect_slot(job, used=290, limit=320, lent=64)

        release.upgrade()
        self.collectd.restart()
        self.collectd.wait_samples(2)
        self.wait_memory_high(job)
        self.expect_slot(job, used=290, limit=320, lent=64)
        job.mailbox.send("more")
        self.expect_slot(job, used=420, limit=448, exceeded=164)
        self.wait_node("PartitionableSlot && SlotmemBorrowed == 256")
        self.assertEqual(run("slotmem", "history").stdout.count(f"grow for job {job.id} "), 1)
        job.mailbox.send("end")
        self.assert_unharmed(job)
        self.assertEqual(elastic.slot_sizes(job), [256])
