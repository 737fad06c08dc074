"""What `explain` says will become of a held or a lowered job, and then what does."""

import re
import shlex

from lib import elastic, learning
from lib.condor import Job
from lib.learning import cluster, switch
from lib.system import MIB, alive, pids, run, wait_for
from pool.case import stopped
from pool.resizecase import ResizeCase, daemon
from pool.test_answers import explained
from pool.test_explain_fit import ask, prose

LONG = True


def follow_advice(job):
    commands = re.findall(r"`(condor_(?:qedit|release) [^`]*)`", explained(job))
    assert commands, explained(job)
    for command in commands:
        run(*shlex.split(command), user=job.owner)


def wait_status(job, status):
    wait_for(lambda: job.ad()["JobStatus"] == status and "RemoteHost" not in job.ad(),
             f"job {job.id} to have status {status}", every=0.3)


class Foresight(ResizeCase):
    DROP_IN = True
    CONFIG = learning.SITE + "MEMORY = 4096\nCLAIM_WORKLIFE = 0\nSLOTMEM_STOP_GRACE = 2"

    def setUp(self):
        super().setUp()
        wait_for(lambda: run("condor_status", "-af", "Name").stdout, "the collector", every=0.3)

    def stop_daemon(self):
        pid = daemon()
        run("condor_off", "-subsystem", "SLOTMEM_RESIZER")
        self.addCleanup(run, "condor_on", "-subsystem", "SLOTMEM_RESIZER", check=False)
        wait_for(lambda: not alive(pid), "the daemon to end")

    def lowered(self, count):
        """Jobs that are lowered from 640 to 128 MiB. Each starts once its ad has Go, and fails in
        a small slot once its mailbox has its ProcId."""
        first = self.pool.submit_script("""
            test $1 -lt 3 && exit 0
            grep -qx 'Memory = 640' $_CONDOR_MACHINE_AD && exec memload report @again$1 wait @end
            exec memload report @first$1 wait @$1 exit 1""", 640, count=3 + count, extra="""
            arguments = $(Process)
            requirements = ProcId < 3 || MY.Go =?= true
            on_exit_hold = MY.Holds =?= true && ExitCode == 1
            +SlotmemPeakUsage = 50
            +SlotmemPriorPeakUsage = 50""")
        wait_for(lambda: learning.of_idle(first) == ["128"] * count, "the lowering", every=0.3)
        return [Job(self.pool, f"{cluster(first)}.{3 + n}", "alice", first.mailbox)
                for n in range(count)]

    def test_one_stopped_job_is_given_one_size(self):
        switch("off", "SLOTMEM_RELEASE_DELAY = 3600")
        job = self.running("touch 300", 256)
        on_node = ask("explain", job.id)[1]["request_after_stop_mib"]
        self.assertIn(f"Ask for request_memory = {on_node}, if it is stopped",
                      prose("explain", job.id))
        self.start(elastic.policy("100%"))
        self.assertEqual(on_node, 464)
        self.assertIn("Ask for request_memory = 464M", elastic.wait_held(job))
        wait_for(lambda: job.ad()["RequestMemory"] != 256, "the new request")
        self.assertRegex(explained(job), "It is released after .* runs again with 464 MiB. There "
                                         "is nothing to do. Ask for request_memory = 464$")
        for flag in [], ["--schedd"]:
            groups = wait_for(lambda: ask("report", "--job", job.id, *flag)[1]["groups"], "its row")
            self.assertEqual([group["request_memory_mib"] for group in groups], [464], flag)
        switch("off")
        job.mailbox.wait(count=2)
        self.assertEqual((job.ad()["RequestMemory"], elastic.slot_sizes(job)), (464, [256, 512]))
        self.assertIn("put request_memory = 464M", job.events())

    def test_the_commands_for_a_job_that_stays_held_run_it_or_are_said_not_to(self):
        switch("off", "SLOTMEM_MAX_RETRIES = 0")
        fits, too_large = (self.killed(mib, extra="") for mib in (256, 4000))
        for job in fits, too_large:
            self.wait_stays(job, "retries")
        self.assertNotIn("never", explained(fits))
        self.assertRegex(explained(too_large), "RequestMemory 6144.* can never start in this pool")
        follow_advice(too_large)
        follow_advice(fits)
        self.assertEqual(fits.slot_ad()["Memory"], 384)
        self.assertEqual(too_large.ad()["JobStatus"], 1)

    def test_an_evicted_job_is_raised_to_what_it_used(self):
        switch("off")
        self.stop_daemon()
        job = self.pool.submit("hold", 100, extra="requirements = false")
        self.edit(job, NumShadowStarts=1, MemoryProvisioned=128, SlotmemPeakUsage=300)
        self.assertIn("it is raised to 304 MiB once slotmem's daemon", explained(job))
        run("condor_on", "-subsystem", "SLOTMEM_RESIZER")
        wait_for(lambda: job.ad()["RequestMemory"] == 304, "the raise")

    def test_lowered_jobs_with_the_daemon_gone_and_back(self):
        switch("both")
        jobs = failed, held, failed_too, held_too, held_by_owner = self.lowered(5)
        mailbox = failed.mailbox
        self.assertIn("If that run ends badly, it runs again with 640 MiB", explained(failed))
        self.stop_daemon()
        with stopped(pids("-o", "-x", "condor_negotiat")[0]):
            for job in jobs:
                self.edit(job, Go="true", Holds=str(job in (held, held_too)).lower())
            wait_for(lambda: "there is room for it now" in explained(failed), "room", every=0.5)
        for proc in range(3, 8):
            mailbox.wait(f"first{proc}")
        self.assertIn("128 MiB. slotmem has changed that from 640", prose("explain", failed.id))
        run("condor_hold", held_by_owner.id, user="alice")
        for proc in range(3, 7):
            mailbox.send(str(proc))
        for job, status in zip(jobs, (1, 5, 1, 5, 5)):
            wait_status(job, status)
        gone = "once slotmem's daemon, which is not running, is back at work"
        self.assertIn(f"than it asked for failed. Next It gets its 640 MiB back {gone}",
                      explained(failed))
        self.assertRegex(explained(held), f"may be the cause.* It is released {gone}, and runs "
                                          "again with 640 MiB. To run it now")
        self.assertIn("It stays held. To run it again", explained(held_by_owner))
        for job in jobs:
            self.assertNotIn("matches it", explained(job))

        for job in failed_too, held_too, held_by_owner:
            follow_advice(job)
        for proc in 5, 6, 7:
            mailbox.wait(f"again{proc}")
        self.assertEqual([job.ad()["JobStatus"] for job in (failed, held)], [1, 5])

        run("slotmem", "pause")
        run("condor_on", "-subsystem", "SLOTMEM_RESIZER")
        for proc in 3, 4:
            mailbox.wait(f"again{proc}")
        run("slotmem", "resume")
        mailbox.send("end")
        wait_for(lambda: not failed.in_queue() and not held.in_queue(), "the jobs to end")
        for job in failed, held:
            self.assertIn("that run ended badly. So it got its request back", explained(job))
            story = ask("explain", job.id, "--schedd")[1]
            self.assertEqual((story["allocated_bytes"], story["request_memory_mib"]),
                             (640 * MIB, 640))
