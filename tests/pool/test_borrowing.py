"""Loans without cgroups, who is stopped first, and who is never touched."""

import os
import re
import signal
import subprocess

from lib import drop_ins, elastic, memory, slotmem
from lib.elastic import REQUEUE, slot_sizes, wait_held
from lib.policies import policy
from lib.slotmem import alert, config
from lib.system import alive, pids, run, wait_for
from pool.case import kill, stopped
from pool.elasticcase import ElasticCase

HTCONDOR = "23"

ONCE = "requirements = NumJobStarts == 0"


class Borrowing(ElasticCase):
    def stops(self):
        return re.findall(r'action "requeue" for job (\S+) .*: done', self.collectd.log())

    def reconfigure(self, want_hold):
        run("condor_reconfig", "-startd")
        wait_for(lambda: run("condor_config_val", "-address", self.pool.startd_address(),
                             "WANT_HOLD").stdout.startswith(want_hold), "the new policy")

    def test_a_loan_is_not_offered_again_and_the_job_learns_its_peak(self):
        self.start(policy("elastic"))
        filler = self.pool.submit("report @ready hold", 1536, "bob")
        # The schedd would otherwise be as quick to reuse the claim as the daemon is to edit.
        job = self.running("touch 350", 200,
                           extra="requirements = NumJobStarts == 0 || RequestMemory > 200")
        filler.mailbox.wait()
        wait_for(lambda: self.node("SlotmemBorrowed") == "128", "the loan", every=0.3)
        self.assertEqual(self.node("Memory"), "256")
        self.assertEqual([run("slotmem", "fit", mib, check=False).returncode
                          for mib in ("128", "256")], [0, 3])
        large = self.pool.submit("report @ready", 256, "bob")
        wait_for(lambda: large.ad().get("LastRejMatchTime"), "no match", every=0.5)
        self.pool.submit("report @ready", 128, "bob").mailbox.wait()
        self.assertEqual(large.mailbox.reports(), [])
        self.assert_untouched(job)

        self.collectd.wait_line(f'action "lend" for job {job.id} .*: done')
        wait_for(lambda: self.ask(job, "SlotmemPeakUsage >= 350") == "true", "the peak", every=0.5)
        self.assertAlmostEqual(int(self.ask(job, "SlotmemPeakUsage")), 350, delta=7)
        self.assertEqual([self.ask(each, "RequestMemory") for each in (filler, job)],
                         ["1536", "200"])

        self.collectd.stop()
        large.wait_ended()
        os.kill(job.starter(), signal.SIGTERM)
        wait_for(lambda: slot_sizes(job)[1:], "its next run")
        self.assertEqual(slot_sizes(job), [256, 384])

    def test_the_largest_borrowers_go_and_only_as_many_as_it_takes(self):
        self.start()
        jobs = [self.pool.submit(f"touch {128 + over} report @ready hold", 128, extra=ONCE)
                for over in (20, 110, 70, 10)]
        for job, over in zip(jobs, (20, 110, 70, 10)):
            self.wait_used(job, 128 + over)
            self.wait_identified(job)
        self.collectd.stop()
        # The jobs hold 722 MiB, so the node is 330 short. The largest frees 238, and the next 198.
        memory.stage(1000 + 722 - 330, follow=True)
        self.start(policy("elastic", Reserve="1000M"))
        wait_for(lambda: len(self.stops()) >= 2, "two jobs to be stopped")
        self.collectd.wait_samples(4)
        self.assertCountEqual(self.stops(), [jobs[1].id, jobs[2].id])
        self.assert_untouched(jobs[0])
        self.assert_untouched(jobs[3])

    def test_strict_spares_a_borrower_only_while_the_node_has_headroom(self):
        # At this site strict hardly waits and elastic does, so only strict can stop the job.
        site = config(alert("exceeded", 'Above "slot_ratio-used" 1.0', "For 2")
                      + alert("squeezed", 'Above "slot_bytes-exceeded" 0',
                              'Below "node_bytes-headroom" 0', 'For "1h"'))
        self.start(policy("strict", "elastic") + site)
        job = self.pool.submit("touch 160 report @ready hold", 128, extra=ONCE)
        self.collectd.wait_line(f'action "lend" for job {job.id} .*: done')
        self.collectd.wait_line(f'action "vacate" for job {job.id} .* is on a loan')
        self.assert_untouched(job)
        memory.stage(100)
        self.wait_evicted(job)

    def test_a_flag_that_lingers_does_not_hold_the_next_run(self):
        self.start()
        job = self.pool.submit_script(
            "trap '' TERM; memload touch 150 report @ready wait @leave; exit 1",
            extra="+Grace = 600")
        self.wait_used(job, 150)
        slot, first_run = job.slot(), self.environment(job)
        requeue = subprocess.Popen([REQUEUE, "--wait", "10m"], env=first_run)
        self.addCleanup(requeue.kill)
        wait_for(lambda: self.node("SlotmemStop", slot) == "true", "the flag", every=0.3)
        follower, = pids("-o", "-f", "^/usr/bin/slotmem classad")
        with stopped(follower):
            wait_held(job)
            kill(job.mailbox.wait().pid)
            self.assertEqual(requeue.wait(), 0)
            second = job.mailbox.wait(count=2)
            self.assertEqual(job.slot(), slot)
            self.assertIn("JobStart", job.slot_ad()["SlotmemStop"])
            self.assertEqual(self.node("SlotmemStop", slot), "false")
            self.collectd.wait_samples(4)
        self.assertEqual(run(REQUEUE, env=first_run, check=False).returncode, 77)
        self.assertTrue(alive(second.pid))
        self.assertEqual(job.events().count("Job was held"), 1)
        job.mailbox.send("leave")

    def test_what_the_scripts_refuse(self):
        self.start()
        job = self.running("touch 150")
        environment = self.environment(job)

        def refusal(status, *arguments, **more):
            done = run(REQUEUE, *arguments, env={**environment, **more}, check=False)
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
            return done.stdout + done.stderr

        self.assertIn("forecast", refusal(77, SLOTMEM_FORECAST="1"))
        self.assertIn("--wait expects", refusal(2, "--wait", "soon"))
        later = drop_ins.FILES[0].with_name("zzzzz-site.conf")
        later.write_text("WANT_HOLD = false\n")
        try:
            self.reconfigure("false")
            self.assertIn("50-slotmem.conf", refusal(77))
        finally:
            later.unlink()
            self.reconfigure("ifThenElse")
        self.collectd.stop()
        (slotmem.RUNTIME / "snapshot.json").unlink(missing_ok=True)
        self.assertIn("no recent measurement", refusal(75))
        self.assert_untouched(job)


class StaticSlots(ElasticCase):
    LONG = True
    CONFIG = elastic.SITE + """
        CGROUP_MEMORY_LIMIT_POLICY = none
        SLOT_TYPE_1 = cpus=1, memory=128
        SLOT_TYPE_1_PARTITIONABLE = false
        NUM_SLOTS_TYPE_1 = 2
    """

    def test_a_loan_keeps_the_next_job_off_a_claim_until_it_is_repaid(self):
        self.assertEqual(run("condor_config_val", "CGROUP_MEMORY_LIMIT_POLICY").stdout, "none\n")
        self.start(policy("elastic"))
        borrower = self.pool.submit("report @ready wait @go touch 160 wait @repay free hold")
        borrower.mailbox.wait()
        first = self.pool.submit("report @ready wait @end", owner="bob")
        first.mailbox.wait()
        second = self.pool.submit("report @ready", owner="bob")
        borrower.mailbox.send("go")
        wait_for(lambda: self.node("SlotmemOffered") == "-128", "the loan", every=0.3)
        first.mailbox.send("end")
        wait_for(lambda: self.node("SlotmemOffered") == "0", "the claim to end", every=0.3)
        self.collectd.wait_samples(6)
        self.assertEqual(second.mailbox.reports(), [])
        borrower.mailbox.send("repay")
        second.wait_ended()
