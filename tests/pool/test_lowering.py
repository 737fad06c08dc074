"""A lowered job ends as it would have, and one that cannot run twice is never lowered."""

import os
import re
import signal

from lib import elastic, learning
from lib.condor import Mailbox
from lib.learning import cluster, ended, of_idle, switch
from lib.system import run, wait_for
from pool.learncase import LearnCase
from pool.resizecase import additions, ads

SLOW = True

SLOT = "slot=$(sed -n 's/^Memory = //p' $_CONDOR_MACHINE_AD)"
BAD_ENDS = {
    "an exit code": ("((slot > 128)) || exit 1", ""),
    "a signal": ("((slot > 128)) || kill -KILL $$", ""),
    # After such a hold, the starter of HTCondor 23 may wait for its lease to run out.
    "a missing output": ("((slot <= 128)) || touch out", "transfer_output_files = out\n"
                         'transfer_output_remaps = "out=/dev/null"\njob_lease_duration = 20'),
    "its own hold": ("((slot > 128)) || exit 1", "on_exit_hold = ExitCode != 0"),
    "another success": ("((slot <= 128)) || exit 3", "success_exit_code = 3\nmax_retries = 3"),
}


def go(job):
    run("condor_qedit", f"{cluster(job)}.3", "Go=true", "JobPrio=1", user=job.owner)


def slots(job):
    """A node that is nearly full does not round a request up."""
    return [min(size, 300) for size in elastic.slot_sizes(job)]


def endings(job):
    return re.findall(r"Job terminated\.\s+\(\d\) (.*)", job.events())


class Lowering(LearnCase):
    def lowered(self, script, extra=""):
        return self.siblings([90] * 3, 300, extra, script=f"{SLOT}; {script}")

    def test_a_run_that_ends_badly_runs_again_as_submitted_and_ends_the_lowering(self):
        switch("both", "SLOTMEM_MAX_RETRIES = 0")
        jobs = {name: self.lowered(*case) for name, case in BAD_ENDS.items()}
        folder = Mailbox().path
        jobs["a file that is half done"] = self.lowered(
            "touch whole-$((slot > 128)); ((slot > 128))",
            f"initialdir = {folder}\ntransfer_output_files =")
        for job in jobs.values():
            self.wait_requests(job, 128, 128)
        for job in jobs.values():
            go(job)
        for name, job in jobs.items():
            with self.subTest(name):
                wait_for(lambda: ended(job) == 4, "the job to end")
                self.assertEqual(endings(job), endings(job)[:1] * 4)
                self.assertEqual(slots(job)[-2:], [128, 300])
                self.wait_requests(job, 300)
                self.assertEqual(additions(ads("condor_q", "-allusers", cluster(job))[0]), {})
                self.assertIn('SlotmemLearned = "lowered from 300 to 128', job.events())
                self.assertIn('SlotmemFellShort = "run 1 was tried with 128 MiB', job.events())
        self.assertEqual(os.listdir(folder), ["whole-1"])

    def test_without_the_daemon_it_waits_and_a_failure_of_its_own_keeps_its_retries(self):
        switch("both")
        job = self.lowered("(($1 < 3)) || exit 7", "max_retries = 2")
        self.wait_requests(job, 128, 128)
        daemon, = learning.daemons()
        os.kill(daemon, signal.SIGSTOP)
        try:
            go(job)
            wait_for(lambda: "requeued" in job.events(), "the lowered run to fail")
            self.pool.submit("exit 0").wait_ended()
            self.assertEqual(of_idle(job, "NumJobStarts"), ["1", "0"])
            # What is owed is made up for under a pause too.
            run("slotmem", "pause")
            self.addCleanup(run, "slotmem", "resume")
        finally:
            os.kill(daemon, signal.SIGKILL)
        wait_for(lambda: ended(job) == 4, "the job to end")
        self.assertEqual(endings(job)[-1], "Normal termination (return value 7)")
        self.assertEqual(slots(job)[3:], [128, 300, 300, 300])
        self.wait_requests(job, 300)

    def test_in_a_slot_of_its_owners_size_a_lowered_job_is_as_submitted(self):
        switch("both", """
            MODIFY_REQUEST_EXPR_REQUESTMEMORY = 512
            SYSTEM_PERIODIC_HOLD = JobStatus == 2 && RequestMemory < 300 && Checked =?= true""")
        job = self.lowered("(($1 < 3)) || { memload wait @end; exit 5; }")
        self.wait_requests(job, 128, 128)
        go(job)
        last = f"{cluster(job)}.3"
        wait_for(lambda: ads("condor_q", "-allusers", last)[0]["RequestMemory"] == 300, "its own")
        run("condor_qedit", "-forward", last, "Checked", "true", user="alice")
        self.pool.submit("sleep 2").wait_ended()
        job.mailbox.send("end")
        wait_for(lambda: ended(job) == 4, "the job to end")
        self.assertEqual(elastic.slot_sizes(job), [512] * 4)
        self.assertNotIn("Job was held", job.events())

    def test_a_job_that_cannot_run_twice_is_never_lowered(self):
        switch("both", """
            SYSTEM_PERIODIC_REMOVE = Strict =?= true && MemoryUsage > RequestMemory
            SYSTEM_PERIODIC_HOLD_NAMES = Restarts
            SYSTEM_PERIODIC_HOLD_Restarts = JobRunCount > (Restarts ?: 10)""")
        waits = "requirements = (ProcId < 3 || MY.Go =?= true) && "
        kept = [self.siblings([90] * 3, 300, extra) for extra in (
            "periodic_hold = NumJobStarts > 1",
            "+Again = NumShadowStarts > 1\nperiodic_remove = Again",
            "periodic_remove = JobStatus == 5",
            "max_retries = 0\non_exit_hold = NumJobStarts > 1",
            f"{waits}NumJobStarts == 0",
            f"{waits}Memory >= 300",
            "periodic_remove = NumHolds > 1",
            "+Strict = true",
            "+Restarts = 1",
            "+FirstStartOnly = true")]
        self.wait_first_ended(*kept)
        # Their texts name the same attributes, and allow a second start.
        lowered = [self.siblings([90] * 3, 300, extra) for extra in (
            "periodic_hold = NumJobStarts > 5",
            "periodic_remove = JobStatus == 5 && time() - EnteredCurrentStatus > 86400",
            f"{waits}NumJobStarts < 5")]
        for job in lowered:
            self.wait_requests(job, 128, 128)
        refused = [each["job"].partition(".")[0] for each in learning.decisions()
                   if each["outcome"] == "refused"]
        for job in kept:
            self.assertEqual(of_idle(job), ["300"] * 2, job.id)
            self.assertIn(cluster(job), refused)

        # A rule that comes later counts too, be it the owner's or the site's.
        run("condor_qedit", f"{cluster(lowered[0])}.3", "PeriodicHold", "NumJobStarts > 1",
            user="alice")
        self.wait_requests(lowered[0], 300, 128)
        switch("both", "SYSTEM_PERIODIC_REMOVE = NumJobStarts > 1")
        self.wait_requests(lowered[1], 300, 300)
