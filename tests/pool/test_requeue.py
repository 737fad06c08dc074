"""`requeue`, the schedd's config and the shipped elastic policy."""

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
        for command in ("condor_hold", job.id), ("condor_qedit", job.id, "RequestMemory", "1"):
            self.assertNotEqual(run(*command, check=False).returncode, 0, "root has rights")
        run("slotmem", "pause")  # Or it might be stopped on its way up, at any size.
        job.mailbox.send("go")
        self.wait_used(job, 350)
        self.collectd.wait_samples(3)
        run("slotmem", "resume")

        used, allocated, advice = map(int, re.search(REASON, wait_held(job)).groups())
        self.assertAlmostEqual(used, 350, delta=7)
        self.assertEqual((allocated, advice), (256, (used * 3 + 1) // 2))
        job.mailbox.wait(count=2)
        self.wait_used(job, 350)
        self.collectd.wait_samples(4)
        self.assertEqual(self.ask(job, "RequestMemory"), str(advice))
        job.mailbox.send("end")
        job.wait_ended()
        self.assertEqual(slot_sizes(job), [256, 640])
        self.assertEqual(job.events().count("Job was held"), 1)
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

    def test_the_schedd_sizes_and_releases_within_its_caps(self):
        def held(reason, code=21, memory=200, **attributes):
            job = self.pool.submit("hold", memory, extra="requirements = false\nhold = true")
            values = {"HoldReason": f'"Error from slot1_1@node: {reason}"', "HoldReasonCode": code,
                      **attributes}
            run("condor_qedit", job.id, *(str(word) for pair in values.items() for word in pair),
                user="alice")
            return job

        def ours(used, allocated):
            return f"slotmem: the job used {used} MiB of memory and was allocated {allocated} MiB"

        killed = "Job has gone over cgroup memory limit of 256 megabytes. {} usage: {} megabytes."
        sites = held("Job has gone over memory limit of 256 MB; ask the admins")
        stays = [held(ours(700, 600)), sites,
                 held("Job has exceeded request_disk", 34),
                 held(ours(300, 256), NumHoldsByReason="[StartdHeldJob=2; JobOutOfResources=1]"),
                 held(ours(300, 256), QDate=1), held(ours(300, 256), Delay=600)]
        goes = [(held(ours(250, 256)), 384), (held(ours(500, 256)), 600),
                (held(ours(300, 256), NumHoldsByReason="[StartdHeldJob=2]"), 450),
                (held(killed.format("Peak", 300), 34), 450),
                (held(killed.format("Last measured", 3), 34), 384),
                (held("Docker job has gone over memory limit of 256 Mb", 34), 384)]
        for job, size in goes:
            wait_for(lambda: self.ask(job, "JobStatus") == "1", f"job {job.id}'s release")
            self.assertEqual(self.ask(job, "RequestMemory"), str(size))
        self.assertEqual([self.ask(job, "JobStatus") for job in stays], ["5"] * len(stays))
        self.assertEqual(self.ask(sites, "RequestMemory"), "200")

        for extra in "", "max_materialize = 2":
            many = self.pool.submit("hold", "(100 + $(Process))", count=2,
                                    extra=f"requirements = false\n{extra}")
            wait_for(lambda: run("condor_q", "-allusers", many.id.partition(".")[0], "-af",
                                 "RequestMemory", "SlotmemOutgrown").stdout == "100 0\n101 0\n",
                     "each job's own request")
