"""A loan under a hard limit, made by the release, across an upgrade in place."""

import shutil

from lib import elastic, release
from lib.collectd import Collectd
from lib.condor import CONFIG_DIR, DROP_IN
from lib.policies import policy
from lib.system import run, wait_for

from .elastic_node import ElasticTest, kernel, scores, wait_lending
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
        self.collectd = Collectd(policy("elastic"), self.INTERVAL).start()
        self.collectd.wait_line('action "grant" for the node.*: done')
        job, = self.start_jobs(("touch 200 report @ready wait @go touch 90 report @over wait @more "
                                "leak 130 40 report @done wait @end", 256))
        self.wait_memory_high(job)
        job.mailbox.send("go")
        self.expect_slot(job, used=290, limit=320, lent=64)

        # Until the changelog's steps are taken, nothing more is lent, and nothing is taken back.
        release.upgrade()
        self.collectd.restart()
        wait_for(lambda: scores(job.pid) == {1000}, "the loan to be taken over")
        self.assertGreaterEqual(kernel(job, "memory.max"), 320)

        self.collectd.configure(policy("elastic"))
        self.collectd.restart()
        run("condor_reconfig")
        wait_lending(self.collectd)
        self.wait_memory_high(job)
        job.mailbox.send("more")
        self.expect_slot(job, used=420, exceeded=164)
        self.wait_node("PartitionableSlot && SlotmemLent == 256 && SlotmemBorrowed == 0")
        self.assertIn(f"lend for job {job.id} ", run("slotmem", "history").stdout)
        job.mailbox.send("end")
        self.assert_unharmed(job)
        self.assertEqual(elastic.slot_sizes(job), [256])
