"""A loan under a hard limit, made by the release, across an upgrade in place."""

import shutil

from lib import elastic, release
from lib.condor import CONFIG_DIR, DROP_IN
from lib.system import run

from .elastic_node import ElasticTest, limit_mib
from .node import stop_condor

CGROUPS = ["v2"]
LONG = True


class Upgrade(ElasticTest):
    HTCONDOR = "23"
    # The release has no `slotmem setup`, so its drop-ins are copied by hand.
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

    def test_a_raised_limit_survives_and_its_job_finishes(self):
        job = self.ready(self.pool.submit(
            "touch 200 report @ready wait @go touch 100 report @over wait @more "
            "touch 100 report @done wait @end", 200))
        self.assertEqual(limit_mib(job.pid), 256)
        self.start_collectd(elastic.policy())
        self.collectd.wait_line(f'action "grow" for job {job.id} .*: done')
        job.mailbox.send("go")
        self.expect_slot(job, used=300, limit=512)
        self.wait_node("PartitionableSlot && SlotmemBorrowed == 128")

        release.upgrade()
        self.collectd.restart()
        self.collectd.wait_samples(3)
        self.assertEqual(limit_mib(job.pid), 512)
        job.mailbox.send("more")
        self.expect_slot(job, used=400, limit=512, exceeded=144)
        self.wait_node("PartitionableSlot && SlotmemBorrowed == 256")
        self.assertEqual(run("slotmem", "history").stdout.count(f"grow for job {job.id} "), 1)
        job.mailbox.send("end")
        job.wait_ended()
        self.assertEqual((elastic.runs(job), elastic.slot_sizes(job)), (1, [256]))
