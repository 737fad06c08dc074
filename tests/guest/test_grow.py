"""Lending under hard limits, with the shipped elastic policy and drop-ins."""

import signal

from lib import elastic
from lib.system import run, wait_for

from .loan_node import LoanTest, kernel, outcome

CGROUPS = ["v2"]  # test_reclaim lends on v1

GROWS = "report @ready wait @go touch {} report @grown wait @more touch {} report @done wait @end"


class Grow(LoanTest):
    def test_a_job_borrows_at_its_need_and_keeps_only_what_it_uses_once_collectd_is_dead(self):
        self.lend()
        restarts = self.pool.submit_script(
            "test -e once && exec memload report @again wait @on touch 220; touch once; "
            "memload report @ready wait @go touch 200; exit 85", 128,
            extra="checkpoint_exit_code = 85")
        borrower, greedy, streamer = self.start_jobs(
            (GROWS.format(160, 200), 128), (GROWS.format(300, 0), 128),
            ("report @ready wait @go cache file 160 report @done hold", 128))
        for job in self.ready(restarts), borrower, greedy, streamer:
            self.wait_braked(job)
            job.mailbox.send("go")
        borrower.mailbox.wait("grown")
        streamer.mailbox.wait("done")
        self.assertEqual(kernel(streamer, "memory.high"), 127)
        self.expect_slot(streamer, limit=128, lent=0)
        self.expect_slot(borrower, limit=192, lent=64)
        self.assertRegex(outcome(greedy), r"used 2[56]\d MiB .* policy lets it borrow no more")
        self.wait_braked(self.ready(restarts, name="again"))
        restarts.mailbox.send("on")
        self.assertEqual(outcome(restarts), "finished")
        self.collectd.wait_value("node/node_bytes-lent", 64 << 20)
        wait_for(lambda: self.known("node/jobs_lost")[-1] == 1, "the count of lost runs")
        self.assertIn("lend for ", run("slotmem", "history").stdout)

        self.collectd.kill()
        self.wait_braked(streamer, False)
        self.wait_braked(borrower, False)
        wait_for(lambda: [kernel(job, "memory.max") for job in (streamer, borrower)] == [128, 192],
                 "the unused loans to lapse")
        self.wait_node('SlotmemState == "stopped" && SlotmemBorrowed > 0 && SlotmemGrant == 0')
        borrower.mailbox.send("more")
        self.assertIn("Code 34", outcome(borrower))
        self.wait_node("SlotmemBorrowed == 0")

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
