"""Lending under hard limits, with the shipped elastic policy and drop-ins."""

import signal

from lib.policies import policy
from lib.system import run, wait_for

from .elastic_node import ElasticTest, kernel, outcome

CGROUPS = ["v2"]  # test_reclaim lends on v1

GROWS = "report @ready wait @go touch {} report @grown wait @more touch {} report @done wait @end"


class Loans(ElasticTest):
    def test_a_job_borrows_at_its_need_and_keeps_only_what_it_uses_once_collectd_is_dead(self):
        self.lend()
        borrower, idle = self.start_jobs((GROWS.format(170, 200), 128), ("report @ready hold", 128))
        for job in borrower, idle:
            self.wait_memory_high(job)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown")
        self.expect_slot(idle, limit=128, lent=0)
        self.expect_slot(borrower, limit=192, lent=64)

        self.collectd.kill()
        for job in borrower, idle:
            self.wait_memory_high(job, False)
        wait_for(lambda: [kernel(job, "memory.max") for job in (idle, borrower)] == [128, 192],
                 "the unused loans to lapse")
        borrower.mailbox.send("more")
        self.assertIn("Code 34", outcome(borrower))

    def test_a_bystanders_allocation_is_not_lent_and_a_hung_collectd_leaves_nobody_frozen(self):
        self.lend(Reserve="1000M")
        bystander, borrower = self.start_jobs(
            ("report @ready wait @go touch 300 wait @end", 1024), (GROWS.format(250, 0), 128))
        self.wait_memory_high(borrower)
        borrower.mailbox.send("go")
        wait_for(lambda: kernel(borrower, "cgroup.freeze"), "the freeze", every=0.05)
        self.collectd.process.send_signal(signal.SIGSTOP)
        try:
            self.assertGreater(self.collectd.latest("node/node_bytes-headroom"), 128 << 20)
            self.assertRegex(outcome(borrower), "Code (34|21)")
            self.wait_memory_high(bystander, False)
        finally:
            self.collectd.process.send_signal(signal.SIGCONT)
        self.wait_memory_high(bystander)
        for name in "go", "end":
            bystander.mailbox.send(name)
        self.assert_unharmed(bystander)

    def test_no_limit_rises_under_a_pause_or_once_the_policy_is_a_dry_run(self):
        nearly_full = "touch 110 report @ready hold", 128

        def assert_limits_stay_with_one_more_job():
            jobs.extend(self.start_jobs(nearly_full))
            self.expect_slot(jobs[-1], used=110, allocated=128)
            self.collectd.wait_samples(2)
            self.assertEqual([(kernel(job, "memory.high"), kernel(job, "memory.max"))
                              for job in jobs], [(None, 128)] * len(jobs))
        self.lend()
        jobs = self.start_jobs(nearly_full)
        self.collectd.wait_line(f'action "grow" for job {jobs[0].id} .*: done')
        self.wait_memory_high(jobs[0])
        run("slotmem", "pause")
        assert_limits_stay_with_one_more_job()
        run("slotmem", "resume")
        for job in jobs:
            self.wait_memory_high(job)

        self.collectd.configure(policy("elastic", live=False) + policy("strict"))
        self.collectd.restart()
        assert_limits_stay_with_one_more_job()
        self.assertEqual(max(self.known("node/node_bytes-lent")), 0)


class UnusualBorrowers(ElasticTest):
    LONG = True
    # On a claim that has run out, HTCondor 25 sends a job that checkpoints back to the queue.
    HTCONDOR = "23"

    def test_a_checkpoint_a_job_at_its_ceiling_and_one_that_streams(self):
        self.lend()
        restarts = self.pool.submit_script(
            "test -e once && exec memload touch 220; touch once; memload touch 200; exit 85",
            128, extra="checkpoint_exit_code = 85")
        greedy, streamer = self.start_jobs(("report @ready wait @go touch 300", 128),
                                           ("report @ready cache file 160 report @done hold", 128))
        greedy.mailbox.send("go")
        streamer.mailbox.wait("done")
        self.assertEqual(kernel(streamer, "memory.high"), 127)
        self.assertRegex(outcome(greedy), r"used 2[56]\d MiB .* policy lets it borrow no more")
        self.assertEqual(outcome(restarts), "finished")
        wait_for(lambda: self.known("node/jobs_lost")[-1] == 1, "the count of lost runs")
        wait_for(lambda: self.known("node/jobs_saved")[-1] == 1, "the count of saved jobs")
