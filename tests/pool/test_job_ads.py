"""Each job's peak reaches its ad at the schedd, however its run ends."""

import os
import signal
import socket

from lib import policies, slotmem
from lib.system import read, run, wait_for
from pool.case import stopped
from pool.peakcase import PeakCase, chirp_file, wait_told

ONCE = "requirements = NumJobStarts == 0"


class JobAds(PeakCase):
    def test_a_job_that_ends_is_evicted_is_held_or_is_removed(self):
        self.start(policies.policy("watch-only"),
                   wrapper=["setpriv", "--bounding-set=-all,+sys_ptrace,+dac_read_search,+syslog"])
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
        self.assert_forks(self.peak_in("condor_history", ended))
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

    def test_a_job_can_still_set_as_many_attributes_as_htcondor_allows(self):
        self.start()
        job = self.pool.submit("touch 10 report @ready wait @go")
        job.mailbox.wait()
        wait_told(job, 10)
        host, port, cookie = read(chirp_file(job)).split()
        requests = [f"cookie {cookie}", *(f"set_job_attr_delayed Chirp{n} 1" for n in range(100))]
        with socket.create_connection((host, int(port))) as link, link.makefile("rw") as text:
            for request in requests:
                print(request, file=text, flush=True)
                self.assertEqual(text.readline(), "0\n", request)
        job.mailbox.send("go")
        self.peak_in("condor_history", job)
        self.assertEqual(run("condor_history", job.id, "-af", "Chirp0 + Chirp99").stdout, "2\n")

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
