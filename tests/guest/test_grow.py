"""Lending under hard limits, with the shipped elastic policy and drop-ins."""

import signal

from lib import elastic
from lib.system import wait_for

from .loan_node import LoanTest, kernel, outcome

CGROUPS = ["v2"]  # test_reclaim lends on v1

GROWS = "report @ready wait @go touch {} report @grown wait @more touch {} report @done wait @end"


class Grow(LoanTest):
    def test_a_job_borrows_at_its_need_and_keeps_only_what_it_uses_once_collectd_is_dead(self):
        self.lend()
        borrower, idle = self.start_jobs((GROWS.format(170, 200), 128), ("report @ready hold", 128))
        for job in borrower, idle:
            self.wait_braked(job)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown")
        self.expect_slot(idle, limit=128, lent=0)
        self.expect_slot(borrower, limit=192, lent=64)

        self.collectd.kill()
        for job in borrower, idle:
            self.wait_braked(job, False)
        wait_for(lambda: [kernel(job, "memory.max") for job in (idle, borrower)] == [128, 192],
                 "the unused loans to lapse")
        borrower.mailbox.send("more")
        self.assertIn("Code 34", outcome(borrower))

    def test_a_bystanders_allocation_is_not_lent_and_a_hung_collectd_leaves_nobody_frozen(self):
        self.lend(elastic.policy("1500M"))
        bystander, borrower = self.start_jobs(
            ("report @ready wait @go touch 300 wait @end", 1024), (GROWS.format(250, 0), 128))
        self.wait_braked(borrower)
        borrower.mailbox.send("go")
        wait_for(lambda: kernel(borrower, "cgroup.freeze"), "the freeze", every=0.05)
        self.collectd.process.send_signal(signal.SIGSTOP)
        try:
            self.assertGreater(self.collectd.latest("node/node_bytes-headroom"), 128 << 20)
            self.assertRegex(outcome(borrower), "Code (34|21)")
            self.wait_braked(bystander, False)
        finally:
            self.collectd.process.send_signal(signal.SIGCONT)
        self.wait_braked(bystander)
        for name in "go", "end":
            bystander.mailbox.send(name)
        self.assert_unharmed(bystander)
