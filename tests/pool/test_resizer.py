"""The daemon beside the schedd under pauses, dry runs, crashes and a damaged log."""

import json
import pwd
import shutil
from pathlib import Path

from lib import learning
from lib.condor import CONFIG_DIR, LOG_DIR
from lib.learning import switch
from lib.system import alive, pids, read, run, wait_for
from pool.case import NodeCase, kill, stopped
from pool.resizecase import ResizeCase, additions, daemon, explained
from pool.test_doctor import findings

SLOW = True


def said(text):
    return [line for line in learning.decisions() if text in str(line)]


def wait_finding(text, grade="fault"):
    wait_for(lambda: text in " ".join(findings(grade)), f"doctor to say {text}", every=0.3)


class Resizer(ResizeCase):
    CONFIG = ResizeCase.CONFIG + "\nMASTER_SCHEDD_BACKOFF_CONSTANT = 1"

    def queue_log(self):
        return Path(run("condor_config_val", "JOB_QUEUE_LOG").stdout.strip())

    def wait_whole_pass(self):
        """The second pass has begun after now."""
        for _ in range(2):
            learning.next_pass()

    def test_a_pause_and_a_dry_run_change_no_job(self):
        switch("off")
        run("slotmem", "pause")
        job = self.killed()
        before = job.ad()
        self.wait_whole_pass()
        self.assertIn("once the admin has ended slotmem's pause", explained(job))
        wait_finding("The daemon is paused", "warning")

        switch("off", "SLOTMEM_DRY_RUN = true")
        run("slotmem", "resume")
        wait_for(lambda: "resize for job" in run("slotmem", "history", "--job", job.id).stdout,
                 "the journal's line")
        self.assertIn("It stays held: slotmem is in a dry run", explained(job))
        self.edit(job, QDate=before["QDate"] - 1)
        self.edit(job, QDate=before["QDate"])
        self.wait_whole_pass()
        self.assertRegex(run("slotmem", "history", "--job", job.id).stdout,
                         r"\A.* dry run\n +because: run 0 outgrew 256 MiB, .* asks for 384 MiB\n\Z")
        self.assertEqual({**job.ad(), "ServerTime": 0}, {**before, "ServerTime": 0})
        # Unlike switch(), this leaves it to the master to tell the daemon.
        learning.configure("off")
        run("condor_reconfig")
        self.wait_released(job, 384)

    def test_a_death_between_the_raise_and_the_release_costs_nothing(self):
        switch("off", "SLOTMEM_RELEASE_DELAY = 1h")
        job = self.held("The system macro SYSTEM_PERIODIC_HOLD expression 'MemoryUsage > "
                        "RequestMemory' evaluated to TRUE", 26, 100, MemoryUsage=200)
        wait_for(lambda: job.ad()["RequestMemory"] == 304, "the raise")
        learning.configure("off")
        kill(daemon())
        self.wait_released(job, 304)
        self.assertEqual(additions(job.ad()),
                         {"SlotmemFirstRequest": 100, "SlotmemRetries": 1, "SlotmemRetriedRun": 0})

    def test_it_follows_a_compacted_log_and_a_restarted_schedd(self):
        switch("off", "QUEUE_CLEAN_INTERVAL = 2")
        first = daemon()
        inode = self.queue_log().stat().st_ino
        self.pool.submit("hold", extra="hold = true")
        wait_for(lambda: self.queue_log().stat().st_ino != inode, "the log to be compacted")
        self.wait_released(self.killed(), 384)
        switch("off")
        with stopped(first):
            job = self.killed()
            kill(pids("-o", "-x", "condor_schedd")[0])
        wait_for(lambda: job.ad()["JobStatus"] == 1, "the release", every=0.5)
        self.assertEqual((job.ad()["RequestMemory"], daemon()), (384, first))

    def test_a_line_that_it_cannot_read_has_the_queue_read_afresh(self):
        switch("off")
        path = self.queue_log()
        with stopped(daemon()):
            job, gone = self.killed(), self.killed()
            run("condor_hold", gone.id, user="alice")
            text = path.read_bytes()
            # The lines that are lost are those that held one job, and made the other its owner's.
            with open(path, "r+b") as log:
                for line in f"103 {job.id} HoldReasonCode 34", f"103 {gone.id} HoldReasonCode 1\n":
                    log.seek(text.rindex(line.encode()))
                    log.write(b"\0??")
        self.wait_released(job, 384)
        self.assert_left(gone)
        self.assertEqual([line["outcome"] for line in said("read the queue")], ["failed", "done"])
        # The schedd would not start on this log, so it is made to write a new one.
        inode = path.stat().st_ino
        switch("off", "QUEUE_CLEAN_INTERVAL = 1")
        wait_for(lambda: path.stat().st_ino != inode, "the log to be compacted")

    def test_doctor_says_if_it_is_behind_dead_or_misconfigured(self):
        switch("off")
        wait_finding("The daemon follows the queue", "ok")
        pid = daemon()
        self.assertEqual(Path(f"/proc/{pid}").stat().st_uid, pwd.getpwnam("condor").pw_uid)
        with stopped(pid):
            # Its last pass is made a minute old, as the daemon would be behind only after 15 s.
            last = json.loads(read(learning.LIVENESS))
            learning.LIVENESS.write_text(json.dumps({**last, "uptime": last["uptime"] - 60}))
            wait_finding("The daemon is behind")
        run("condor_off", "-subsystem", "SLOTMEM_RESIZER")
        wait_for(lambda: not alive(pid), "the daemon to end")
        job = self.killed()
        self.assertIn("once slotmem's daemon, which is not running", explained(job))
        wait_finding("`slotmem learn --follow` does not run")

        learning.configure("off", "SLOTMEM_MAX_REQUEST_MEMORY = lots")
        run("condor_on", "-subsystem", "SLOTMEM_RESIZER")
        wait_for(lambda: said("SLOTMEM_MAX_REQUEST_MEMORY must be a number"), "the journal's line")
        wait_finding("SLOTMEM_MAX_REQUEST_MEMORY must be a number from 0 up, and is lots")
        self.assertEqual(job.ad()["JobStatus"], 5)
        switch("off")
        self.wait_released(job, 384)


class WithNoUserCalledCondor(NodeCase):
    def test_it_runs_as_htcondors_own_user_or_not_at_all(self):
        run("usermod", "--login", "batch", "condor")
        self.addCleanup(run, "usermod", "--login", "condor", "batch")
        user = pwd.getpwnam("batch")
        shutil.rmtree(LOG_DIR)
        run("install", "-d", "-o", "batch", LOG_DIR)
        self.assertNotEqual(run("slotmem", "learn", check=False).returncode, 0)
        self.assertEqual(list(LOG_DIR.iterdir()), [])

        (CONFIG_DIR / "45-learn.conf").write_text(f"CONDOR_IDS = {user.pw_uid}.{user.pw_gid}\n")
        self.addCleanup((CONFIG_DIR / "45-learn.conf").unlink)
        run("timeout", "--preserve-status", "60", "bash", "-c",
            f"slotmem learn --follow & until test -e {learning.LIVENESS}; do sleep 0.1; done; "
            "ps -o user= -p $! > /tmp/user; kill $!; wait $!")
        self.assertEqual(read("/tmp/user").strip(), "batch")
