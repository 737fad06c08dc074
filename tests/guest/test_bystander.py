"""A job that stays within its allocation lives, whatever the borrowers beside it do. The node has
2 GiB of RAM and MEMORY = 1536, all of it allocated, and collectd runs at its default interval."""

import contextlib
import os
import signal

from lib.system import read, wait_for

from .elastic_node import ElasticTest, cap_htcondor, kernel, outcome, wait_first_in_line
from .node import cgroup_of, named

CGROUPS = ["v2"]

BYSTANDER = "touch 700 report @ready wait @go touch 60 report @grown wait @end", 768
BURST = "touch 100 report @ready wait @go touch 190 report @midway touch 200 sleep 2", 256


@contextlib.contextmanager
def all_of_slotmem_stopped(collectd):
    processes = [collectd.process.pid, *named("slotmem")]
    try:
        for pid in processes:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in processes:
            os.kill(pid, signal.SIGCONT)


class Bystander(ElasticTest):
    INTERVAL = 10

    def start_full_node(self):
        self.lend()
        self.bystander, *self.borrowers = self.start_jobs(BYSTANDER, BURST, BURST, BURST)
        for job in self.bystander, *self.borrowers:
            self.wait_memory_high(job)

    def burst(self):
        for job in self.borrowers:
            job.mailbox.send("go")

    def assert_bystander_finishes(self):
        """It grows into its own allocation after the borrowers have begun. Returns how they end."""
        self.bystander.mailbox.send("go")
        outcomes = [outcome(job) for job in self.borrowers]
        self.bystander.mailbox.wait("grown")
        if not self.collectd.running():
            self.wait_memory_high(self.bystander, False)
        self.bystander.mailbox.send("end")
        self.assert_unharmed(self.bystander)
        for each in outcomes:
            self.assertRegex(each, "^finished$|Code 34")
        return outcomes

    def test_three_bursts(self):
        self.start_full_node()
        self.burst()
        self.assertIn("finished", self.assert_bystander_finishes())

    def test_collectd_is_killed_before(self):
        self.start_full_node()
        self.collectd.kill()
        self.burst()
        self.assert_bystander_finishes()

    def test_collectd_is_killed_midway(self):
        self.start_full_node()
        self.burst()
        wait_for(lambda: any(job.mailbox.reports("midway") for job in self.borrowers), "a loan",
                 every=0.02)
        self.collectd.kill()
        self.assert_bystander_finishes()

    def test_a_large_one_outlives_a_borrower_of_small_processes_with_all_of_slotmem_stopped(self):
        self.lend(LendFactor=4)
        bystander, borrower = self.start_jobs(
            ("report @ready wait @go touch 1240 report @grown wait @end", 1280),
            ("report @ready wait @go fork 3 leak 170 20 report @grown hold", 256))
        self.wait_memory_high(borrower)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown", 4)
        self.assertIn("oom 0\n", read(cgroup_of(borrower.pid) / "memory.events"))
        with all_of_slotmem_stopped(self.collectd):
            bystander.mailbox.send("go")
            bystander.mailbox.wait("grown")
            self.assertIn("Code 34", outcome(borrower))
        self.assertEqual(kernel(bystander, "memory.max"), 1280)
        bystander.mailbox.send("end")
        self.assert_unharmed(bystander)

    def test_one_that_stops_just_short_of_its_limit_outlives_a_borrower_with_slotmem_stopped(self):
        self.lend(LendFactor=4)
        bystander, full, borrower = self.start_jobs(
            ("report @ready wait @go touch 750 report @grown wait @end", 768),
            ("touch 480 report @ready wait @go touch 28 report @grown wait @end", 512),
            ("report @ready wait @go fork 3 leak 170 40 report @grown hold", 256))
        self.wait_memory_high(borrower)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown", 4)
        wait_first_in_line(borrower.pid)
        full.mailbox.send("go")
        wait_for(lambda: kernel(full, "memory.max") > 512, "its limit to rise", every=0.02)
        with all_of_slotmem_stopped(self.collectd):
            full.mailbox.wait("grown")
            bystander.mailbox.send("go")
            bystander.mailbox.wait("grown")
            self.assertIn("Code 34", outcome(borrower))
            self.assertGreater(kernel(full, "memory.max"), 512)
        self.wait_back(full, 512)
        for job in bystander, full:
            job.mailbox.send("end")
            self.assert_unharmed(job)

    def test_a_cap_on_htcondor(self):
        cap_htcondor("900M")
        self.addCleanup(cap_htcondor, "infinity")
        self.lend()
        bystander, borrower = self.start_jobs(("touch 480 report @ready wait @end", 512),
                                              ("touch 200 report @ready wait @go leak 250 20", 256))
        borrower.mailbox.send("go")
        outcome(borrower)
        bystander.mailbox.send("end")
        self.assert_unharmed(bystander)
