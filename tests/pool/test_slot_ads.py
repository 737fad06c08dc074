"""Many slots share a few of the startd's ads, and each must still get its own job's figures."""

import os
import signal

from lib.system import pids, run, wait_for
from pool.gatecase import GateCase


class SharedAds(GateCase):
    CONFIG = """
        SLOT_TYPE_1 = cpus=13, memory=3000
        SLOT_TYPE_1_PARTITIONABLE = true
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_2 = cpus=1, memory=256
        NUM_SLOTS_TYPE_2 = 2
    """

    def wait_figures(self, jobs, more=0):
        """`jobs` gives the MiB of each job id."""
        def all_right():
            rows = run("condor_status", "-direct", self.pool.startd_address(), "-af", "JobId",
                       "SlotmemUsed").stdout.splitlines()
            shown = {job: int(used) for job, used in map(str.split, rows) if used != "undefined"}
            assert shown.keys() == jobs.keys(), rows
            assert all(-1 <= shown[job] - mib - more <= 2 for job, mib in jobs.items()), rows
            return True
        wait_for(all_right, "each slot's own figure", every=0.5)

    def test_each_slot_has_its_own_figure_also_after_the_cron_job_restarts(self):
        self.start()
        jobs = {mib: self.pool.submit(f"touch {mib} wait @go touch 10 hold")
                for mib in range(5, 80, 5)}
        self.wait_figures({job.id: mib for mib, job in jobs.items()})
        # The next process needs fewer ads, and must put out of use those that this one printed.
        follower = pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")[0]
        os.kill(follower, signal.SIGSTOP)
        kept = {mib: jobs.pop(mib) for mib in (20, 70)}
        for job in jobs.values():
            job.remove()
        wait_for(lambda: len(self.pool.taken_slots()) == len(kept), "the other jobs to go")
        self.collectd.wait_samples(2)
        os.kill(follower, signal.SIGKILL)
        for job in kept.values():
            job.mailbox.send("go")
        self.wait_figures({job.id: mib for mib, job in kept.items()}, more=10)
