"""`requeue`, the daemon beside the schedd and the shipped elastic policy."""

import math
import re

from lib import elastic
from lib.elastic import slot_sizes, wait_held
from lib.system import alive, run, wait_for
from pool.elasticcase import ElasticCase

NO_HEADROOM = "100%"
REASON = (r"slotmem: the job used (\d+) MiB of memory and was allocated (\d+) MiB, and the node "
          r"could lend it no more\. Ask for request_memory = (\d+)M\n\s*Code 21 Subcode 102")


class Requeue(ElasticCase):
    def test_with_no_headroom_a_job_is_stopped_once_and_then_finishes(self):
        self.start(elastic.policy(NO_HEADROOM))
        fits = self.pool.submit("touch 100 report @ready hold", 200, "bob")
        job = self.pool.submit("touch 150 report @ready wait @go touch 200 wait @end", 200)
        unwelcome = self.pool.submit("hold", extra="+Unwelcome = true")
        job.mailbox.wait()
        run("slotmem", "pause")  # Or it might be stopped on its way up, at any size.
        job.mailbox.send("go")
        self.wait_used(job, 350)
        self.collectd.wait_samples(3)
        run("slotmem", "resume")

        used, allocated, advice = map(int, re.search(REASON, wait_held(job)).groups())
        self.assertAlmostEqual(used, 350, delta=7)
        self.assertEqual((allocated, advice), (256, math.ceil(1.5 * used / 32) * 32))
        job.mailbox.wait(count=2)
        self.wait_used(job, 350)
        self.collectd.wait_samples(4)
        self.assertEqual(self.ask(job, "RequestMemory"), str(advice))
        job.mailbox.send("end")
        job.wait_ended()
        self.assertEqual(slot_sizes(job), [256, 640])
        self.assertEqual(job.events().count("Job was held"), 1)
        self.assertIn(f"run 1 was stopped after it used at least {used} MiB of memory. The job now "
                      f"asks for {advice} MiB (retry 1 of 2). In its submit file, put "
                      f"request_memory = {advice}M", job.events())
        self.assert_untouched(fits)
        self.assertRegex(wait_held(unwelcome), r"The site says no\n\s*Code 21 Subcode 7")
        self.assertEqual(self.ask(unwelcome, "JobStatus == 5 && RequestMemory == 100"), "true")

    def test_suspended_and_deaf_jobs_are_stopped_and_a_jobs_own_sizes_are_honoured(self):
        self.start()
        jobs = sleepy, _, own = [
            self.pool.submit("touch 130 report @ready touch 20 hold", extra="+Sleepy = true"),
            self.pool.submit_script("trap '' TERM; memload touch 150 report @ready hold"),
            self.pool.submit("touch 150 report @ready hold", extra="retry_request_memory = 500M")]
        for job in jobs:
            job.mailbox.wait()
        wait_for(lambda: sleepy.slot_ad()["Activity"] == "Suspended", "the suspension", every=0.5)
        self.collectd.stop()
        self.start(elastic.policy(NO_HEADROOM))
        for job in jobs:
            wait_for(lambda: slot_sizes(job)[1:], f"the second run of job {job.id}")
            wait_for(lambda: not alive(job.mailbox.wait().pid), "its first run to end")
        # HTCondor 23 knows no retry_request_memory, and drops the line at submission.
        knows = "$CondorVersion: 23." not in run("condor_version").stdout
        self.assertEqual([slot_sizes(job) for job in jobs],
                         [[128, 256], [128, 256], [128, 512 if knows else 256]])
        self.assertEqual("Job was held" in own.events(), not knows)


class WithNoRightsAtTheSchedd(ElasticCase):
    """Root's tools act as the user condor, so the daemon beside the schedd is denied too."""

    LONG = True
    CONFIG = ElasticCase.CONFIG + "SCHEDD.DENY_WRITE = root@*, condor@$(UID_DOMAIN)"

    def test_the_node_stops_a_job_and_doctor_says_why_it_is_not_released(self):
        self.start(elastic.policy(NO_HEADROOM))
        job = self.pool.submit("touch 150 hold")
        for command in ("condor_hold", job.id), ("condor_qedit", job.id, "RequestMemory", "1"):
            self.assertNotEqual(run(*command, check=False).returncode, 0, "root has rights")
        self.assertRegex(wait_held(job), REASON)
        wait_for(lambda: "The daemon keeps failing: condor_qedit" in " ".join(
            run("slotmem", "doctor", check=False).stdout.split()), "doctor's finding", every=1)
        self.assertEqual(self.ask(job, "JobStatus == 5 && RequestMemory == 100"), "true")
