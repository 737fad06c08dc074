"""Lending under hard limits, with the shipped elastic policy and drop-ins."""

import fcntl
import os
import signal

from lib import elastic
from lib.condor import evaluate_in_slot
from lib.policies import policy
from lib.slotmem import plugin
from lib.system import read, run, wait_for

from .elastic_node import (ONCE, ElasticTest, kernel, outcome, scores, wait_first_in_line,
                           wait_lending)
from .node import named

CGROUPS = ["v2"]  # test_reclaim lends on v1

GROWS = "report @ready wait @go leak {} 40 report @grown wait @more {} report @done wait @end"

# As a runtime does that sizes itself from its limit, and reads that again all the time.
FOLLOWS_ITS_LIMIT = """
cgroup=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
[[ $cgroup != *.scope ]] || cgroup=${cgroup%/*}
memload report @ready hold &
memload wait @go
held=0
until [[ -e @end ]]; do
    read -r limit <"$cgroup/memory.max"
    echo "$limit" >> @limits
    more=$((limit * 96 / 100 / 1048576 - held))
    ((more <= 0)) || { memload touch $more report @grown hold & held=$((held + more)); }
    read -rt 0.02 <> <(:)
done
"""


def oom_kills_of_the_node():
    """Those that no job's own limit has caused."""
    return run("dmesg").stdout.count("global_oom")


class Loans(ElasticTest):
    def test_a_full_node_lends_what_is_idle_and_takes_it_back(self):
        self.lend()
        lock = os.open("/run/slotmem", os.O_RDONLY)
        self.addCleanup(os.close, lock)
        fcntl.lockf(lock, fcntl.LOCK_SH)
        large, small, borrower = self.start_jobs(
            ("report @ready hold", 1024), ("report @ready hold", 128),
            ("report @ready wait @go fork 1 leak 280 40 report @grown wait @more free wait @end",
             384))
        for job in large, small, borrower:
            self.wait_memory_high(job)
        self.assertEqual([kernel(job, "memory.max") for job in (large, small, borrower)],
                         [1024, 128, 384])
        self.expect("node/node_bytes-unallocated", 0)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown", 2)
        wait_first_in_line(borrower.pid)
        self.assertLessEqual(max(scores(small.pid)), 800)
        self.assertLess(max(scores(large.pid)), 1000 - 1024 / 2.048)
        self.expect_slot(borrower, used=560, exceeded=176)
        self.expect_slot(large, limit=1024, lent=0)
        self.wait_node("PartitionableSlot && SlotmemLent > 0 && SlotmemBorrowed == 0")
        self.collectd.wait_line(f'action "lend" for job {borrower.id} of alice .*: done')
        self.assertEqual([read(f"/proc/{pid}/oom_score_adj") for pid in named("slotmem-decoy")],
                         ["1000\n"] * 6)

        borrower.mailbox.send("more")
        self.wait_back(borrower, 384)
        wait_for(lambda: scores(large.pid) | scores(small.pid) == {800}, "HTCondor's own scores")
        wait_for(lambda: not named("slotmem-decoy"), "the decoys to end")
        borrower.mailbox.send("end")
        self.assert_unharmed(borrower)
        wait_for(lambda: self.known("node/jobs_saved")[-1] == 1, "the count of saved jobs")

    def test_the_lender_gets_there_first_and_stops_the_borrower_that_loses_the_least(self):
        self.lend(LendFactor=4)
        kills = oom_kills_of_the_node()
        bystander, old = self.start_jobs(
            ("report @ready wait @go leak 1000 80 report @grown wait @end", 1024),
            (GROWS.format(330, ""), 256))
        young, = self.start_jobs((GROWS.format(500, ""), 256))
        for job in old, young:
            self.wait_memory_high(job)
            job.mailbox.send("go")
            job.mailbox.wait("grown")
        bystander.mailbox.send("go")
        self.assertIn("Code 34", outcome(young))
        bystander.mailbox.wait("grown")
        self.collectd.wait_line(f'action "stop" for job {young.id} .*: done')
        self.assertEqual(oom_kills_of_the_node(), kills)
        old.mailbox.send("more")
        for job in old, bystander:
            job.mailbox.send("end")
            self.assert_unharmed(job)

    def test_a_job_within_its_slot_sees_its_own_limit_and_keeps_its_cache(self):
        self.lend()
        follower = self.ready(self.pool.submit_script(FOLLOWS_ITS_LIMIT, 256, extra=ONCE))
        reader, = self.start_jobs(("touch 101 write file 25 report @ready wait @go "
                                   "stream file 1000000", 128))
        for job in follower, reader:
            self.wait_memory_high(job)
            job.mailbox.send("go")
        follower.mailbox.wait("grown")
        self.wait_memory_high(reader, False)
        self.collectd.wait_samples(2)
        self.assertEqual(set(read(follower.mailbox.path / "limits").split()), {str(256 << 20)})
        self.assertEqual((scores(follower.pid), scores(reader.pid)), ({800}, {800}))
        self.assertEqual(self.collectd.lines('action "lend"'), [])

    def test_without_the_lender_nobody_stays_throttled_and_no_large_job_joins_a_borrower(self):
        self.lend()
        borrower, idle = self.start_jobs((GROWS.format(170, "touch 200"), 128),
                                         ("report @ready hold", 128))
        for job in borrower, idle:
            self.wait_memory_high(job)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown")
        wait_first_in_line(borrower.pid)
        self.collectd.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.collectd.process.send_signal, signal.SIGCONT)
        for job in borrower, idle:
            self.wait_memory_high(job, False)
        wait_for(lambda: evaluate_in_slot("slot1", 'regexp("^true && .ifThen", '
                                          'unparse(SlotmemFitsOffer))', None) == "true",
                 "the collector to have the rule", every=1)
        large, small = (self.pool.submit("report @ready hold", size) for size in (1024, 128))
        small.mailbox.wait()
        self.assertEqual(large.mailbox.reports(), [])
        borrower.mailbox.send("more")
        self.assertIn("Code 34", outcome(borrower))
        large.mailbox.wait()
        self.collectd.process.send_signal(signal.SIGCONT)
        self.wait_memory_high(idle)

    def test_a_job_that_retries_by_itself_on_code_34_finishes(self):
        self.lend()
        job = self.pool.submit("leak 300 40", 128, extra="""
            request_memory = ifThenElse(LastHoldReasonCode =?= 34, 384, 128)
            periodic_release = HoldReasonCode == 34 && NumJobStarts < 2""")
        job.wait_ended()
        self.assertEqual(elastic.slot_sizes(job), [128, 384])
        self.assertIn("(return value 0)", job.events())
        self.collectd.wait_line(f'action "lend" for job {job.id} .* LendFactor allows: done')


class Switches(ElasticTest):
    LONG = True

    def assert_dies_at_its_limit(self):
        job, = self.start_jobs(("touch 124 report @ready wait @go leak 20 20", 128))
        self.expect_slot(job, used=124, allocated=128)
        self.collectd.wait_samples(2)
        self.assertEqual((kernel(job, "memory.high"), kernel(job, "memory.max")), (None, 128))
        job.mailbox.send("go")
        self.assertIn("Code 34", outcome(job))
        return job

    def test_no_limit_rises_under_a_pause_in_a_dry_run_or_for_an_exempt_job(self):
        self.lend()
        borrower, = self.start_jobs((GROWS.format(170, ""), 128))
        self.wait_memory_high(borrower)
        borrower.mailbox.send("go")
        borrower.mailbox.wait("grown")
        run("slotmem", "pause")
        self.wait_memory_high(borrower, False)
        self.assert_dies_at_its_limit()
        run("slotmem", "resume")
        self.wait_memory_high(borrower)

        self.collectd.configure(policy("elastic", live=False) + policy("strict"))
        self.collectd.restart()
        job = self.assert_dies_at_its_limit()
        self.collectd.wait_line(f'action "lend" for job {job.id} .*: dry run')

        self.collectd.configure(policy("elastic") + plugin("notify_slotmem", 'ExemptOwner "alice"'))
        self.collectd.restart()
        wait_lending(self.collectd)
        self.assert_dies_at_its_limit()
        wait_first_in_line(borrower.pid)
        for name in "more", "end":
            borrower.mailbox.send(name)
        self.assert_unharmed(borrower)

    def test_a_suspended_borrower_stays_suspended(self):
        self.lend()
        job, = self.start_jobs((GROWS.format(170, ""), 128))
        self.wait_memory_high(job)
        job.mailbox.send("go")
        job.mailbox.wait("grown")
        run("condor_suspend", job.id, user=job.owner)
        wait_for(lambda: kernel(job, "cgroup.freeze"), "HTCondor to freeze the job")
        self.collectd.kill()
        self.wait_memory_high(job, False)
        self.lend()
        self.wait_memory_high(job)
        self.assertEqual(kernel(job, "cgroup.freeze"), 1)
        run("condor_continue", job.id, user=job.owner)


class UnusualBorrowers(ElasticTest):
    LONG = True
    # On a claim that has run out, HTCondor 25 sends a job that checkpoints back to the queue.
    HTCONDOR = "23"
    INTERVAL = 10

    def test_a_checkpoint_a_burst_after_streaming_and_a_job_that_no_sample_meets(self):
        self.lend()
        restarts = self.pool.submit_script(
            "test -e once && exec memload touch 220; touch once; memload touch 200; exit 85",
            128, extra="checkpoint_exit_code = 85")
        self.assertEqual(outcome(restarts), "finished")
        streamer, = self.start_jobs(("write file 300 report @ready wait @go touch 400", 256))
        streamer.mailbox.send("go")
        self.assertEqual(outcome(streamer), "finished")
        self.collectd.wait_samples(1)
        quick = self.pool.submit("touch 200", 128)
        self.assertEqual(outcome(quick), "finished")
        self.collectd.wait_line(f'action "lend" for job {quick.id} of alice .*: done')
        wait_for(lambda: self.known("node/jobs_saved")[-1] == 3, "the count of saved jobs")
        self.assertEqual(self.collectd.lines("unknown job"), [])
