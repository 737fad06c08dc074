"""Each job's peak reaches its ad at the schedd, however its run ends."""

import json
import os
import signal
import socket
from pathlib import Path

from lib import policies, slotmem
from lib.system import MIB, read, run, wait_for
from pool.case import PoolCase, stopped

ONCE = "requirements = NumJobStarts == 0"


def chirp_file(job):
    scratch = Path(f"/proc/{job.starter()}/cwd").resolve()
    return next(path for path in (scratch / ".chirp.config", scratch.parent / "user/.chirp.config")
                if path.exists())


def wait_told(job, mib):
    """Waits until the job's starter holds a peak of this size at least, for its next update."""
    host, port, cookie = read(chirp_file(job)).split()

    def told():
        with socket.create_connection((host, int(port))) as link, link.makefile("rw") as text:
            print(f"cookie {cookie}\nget_job_attr_delayed SlotmemPeakUsage", file=text, flush=True)
            assert text.readline() == "0\n"
            value = text.read(max(0, int(text.readline())))
            return value.isdigit() and int(value) >= mib
    wait_for(told, f"the starter of job {job.id} to be told of {mib} MiB", every=0.3)


class PeakCase(PoolCase):
    """No regular update comes while a test runs, as for any job of a few minutes."""

    DROP_IN = True
    CONFIG = """
        STARTER_INITIAL_UPDATE_INTERVAL = 3600
        STARTER_UPDATE_INTERVAL = 3600
        SLOTMEM_CLOSE_ON_STALL = never
        SCHEDD.DENY_WRITE = root@*, condor@$(UID_DOMAIN)
    """

    def peak_in(self, tool, job):
        """Waits until that tool shows the job with a peak, and returns it in bytes."""
        def peak():
            ads = json.loads(run(tool, job.id, "-json", user=job.owner).stdout.strip() or "[]")
            return ads and ads[0].get("SlotmemPeakUsage")
        return wait_for(peak, f"the peak of job {job.id} in {tool}", every=0.5) * MIB


class JobAds(PeakCase):
    def test_a_job_that_ends_is_evicted_is_held_or_is_removed(self):
        self.start(policies.policy("watch-only", {}))
        ended = self.pool.submit("touch 100 fork 7 report @ready wait @go", 1024)
        evicted, held, removed = jobs = [self.pool.submit(f"touch {mib} report @ready hold",
                                                          extra=ONCE) for mib in (30, 50, 70)]
        for job, mib in zip([*jobs, ended], (30, 50, 70, 100)):
            job.mailbox.wait()
            wait_told(job, mib)
        ended.mailbox.send("go")
        os.kill(evicted.starter(), signal.SIGTERM)
        run("condor_hold", held.id, user="alice")
        run("condor_rm", removed.id, user="alice")
        self.assert_mib(self.peak_in("condor_history", ended), 100)
        self.assert_mib(self.peak_in("condor_q", evicted), 30)
        self.assert_mib(self.peak_in("condor_q", held), 50)
        self.assert_mib(self.peak_in("condor_history", removed), 70)
        wait_for(lambda: not os.listdir(slotmem.RUNTIME / "starters/marks"), "the copies to go")

    def test_a_later_run_does_not_lower_the_peak(self):
        self.start()
        job = self.pool.submit_script("test -e @again && exec memload touch 10 report @second"
                                      " wait @go\nexec memload touch 60 report @ready hold")
        job.mailbox.wait()
        wait_told(job, 60)
        job.mailbox.send("again")
        os.kill(job.starter(), signal.SIGTERM)
        job.mailbox.wait("second")
        self.wait_used(job, 10)
        # The other job's figure is handed over after this one's was due.
        wait_told(self.running("touch 20"), 20)
        job.mailbox.send("go")
        self.assert_mib(self.peak_in("condor_history", job), 60)

    def test_only_htcondor_can_read_a_cookie_and_a_stuck_starter_delays_no_other(self):
        self.start()
        stuck, other = (self.pool.submit("touch 10 report @first wait @go touch 20 hold")
                        for _ in range(2))
        for job in stuck, other:
            job.mailbox.wait("first")
            wait_told(job, 10)
        copy = next((slotmem.RUNTIME / "starters/marks").glob(f"{stuck.starter()}-*"))
        self.assertEqual([run("cat", str(copy), user=user, check=False).returncode
                          for user in ("condor", "alice", "bob")], [0, 1, 1])
        with stopped(stuck.starter()):
            stuck.mailbox.send("go")
            self.wait_used(stuck, 30)
            other.mailbox.send("go")
            wait_told(other, 30)
        wait_told(stuck, 30)

    def test_a_job_without_chirp_runs_as_ever(self):
        jobs = [self.pool.submit("touch 10 report @ready wait @go", extra=extra)
                for extra in ("+WantDelayedUpdates = false", "", "")]
        for job in jobs:
            job.mailbox.wait()
        chirp_file(jobs[1]).write_text("no address\n")
        self.start()
        wait_told(jobs[2], 10)
        for job in jobs:
            job.mailbox.send("go")
            job.wait_ended()
            self.assertIn("return value 0", job.events())
        self.assertEqual(self.complaints(), [])
