"""Many slots share a few of the startd's ads, and each must still get its own job's figures."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from lib.system import pids, run, wait_for
from pool.gatecase import GateCase


class SharedAds(GateCase):
    LONG = True
    CONFIG = """
        NUM_CPUS = 116
        MEMORY = 16384
        SLOT_TYPE_1 = cpus=114, memory=15000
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

    def follow(self):
        """Returns a file that gets what one more cron job would print."""
        printed = self.enterContext(tempfile.NamedTemporaryFile("r"))
        with open(printed.name, "w") as output:
            follower = subprocess.Popen(["slotmem", "classad", "--follow"], stdout=output,
                                        user="nobody")
        self.addCleanup(follower.wait)
        self.addCleanup(follower.kill)
        wait_for(lambda: "- table4" in Path(printed.name).read_text(), "the first ads")
        return printed

    def assert_always_served(self, slot, printed):
        """After each ad, the last table that reaches the slot has the rest of its name."""
        tables = {}
        for prefix, body, tag in re.findall(r'SlotName = "(.*?)"\n(.*?)- (table\d)', printed, re.S):
            tables[tag] = prefix, body
            shared = int(re.search(r"splitSlotName.MY.Name..0., (\d+)", tables["table0"][1])[1])
            prefix, body = [each for each in tables.values() if slot.startswith(each[0])][-1]
            self.assertIn(f" {slot[shared:]}=", body, tag)
        self.assertNotEqual(prefix, "slot", "the slot never came into a group")

    def test_each_slot_has_its_own_figure_also_after_the_cron_job_restarts(self):
        self.start()
        kept = {mib: self.pool.submit(f"touch {mib} wait @go touch 10 hold",
                                      extra=f"requirements = SlotID == {slot}")
                for slot, mib in [(1, 30), (2, 40)]}
        figures = {job.id: mib for mib, job in kept.items()}
        self.wait_figures(figures)
        printed = self.follow()
        # That is more than one table holds, so slot1_1 is then in a group.
        crowd = self.pool.submit("touch $INT(size) hold", 128, count=114,
                                 extra="size = 1 + 4 * ($(Process) % 4)")
        cluster = crowd.id.partition(".")[0]
        sizes = {f"{cluster}.{proc}": 1 + 4 * (proc % 4) for proc in range(114)}
        # A busy machine takes longer than one deadline to start them all.
        for count in range(0, 115, 19):
            wait_for(lambda: len(pids("-x", "memload")) >= len(kept) + count,
                     f"{count} of the jobs to start", every=0.5)
        self.wait_figures(figures | sizes)
        self.assertNotEqual(*(self.ask("SlotmemTable", slot) for slot in ("slot1_1", "slot2")))
        self.assert_always_served("slot1_1", printed.read())
        # The next process needs fewer ads, and must put out of use those that this one printed.
        follower = pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")[0]
        os.kill(follower, signal.SIGSTOP)
        run("condor_rm", cluster, user=crowd.owner)
        wait_for(lambda: len(self.pool.taken_slots()) == len(kept), "the other jobs to go")
        self.collectd.wait_samples(2)
        os.kill(follower, signal.SIGKILL)
        for job in kept.values():
            job.mailbox.send("go")
        self.wait_figures(figures, more=10)
