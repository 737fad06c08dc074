"""Requests that learn. Most siblings here bring their peak along, so that no collectd is needed."""

import re

from lib import drop_ins, elastic, learning
from lib.learning import cluster, ended, of_idle, switch
from lib.system import pids, run, wait_for
from pool.case import kill
from pool.learncase import LearnCase, outgrew, steady_at
from pool.resizecase import additions, ads

SLOW = True


class Learning(LearnCase):
    def test_up_raises_only_what_it_may_and_off_restores(self):
        switch("off")
        short = self.short([300], 100)
        huge = self.short([1900], 100)
        untouched = [self.short([300], 100, "+SlotmemLearn = false"),
                     self.short([300], "(50 + 50)"),
                     self.siblings([110], 100),
                     self.siblings([300], 100),  # It passed its slot, and was not stopped.
                     self.short([700], 100, "+Picky = true"),  # START refuses any raise.
                     self.siblings([1, 1, 1], 200),
                     self.siblings([], 100, owner="bob")]
        if "$CondorVersion: 23." not in run("condor_version").stdout:
            untouched.append(self.short([300], 100, "retry_request_memory = 1G"))
        wait_for(lambda: run("condor_q", "-allusers", "-af", "JobStatus").stdout.split()
                 == ["1"] * 2 * (2 + len(untouched)), "the first siblings to end", every=0.5)

        # A DAG's nodes are clusters of one job.
        def node(owner="alice", memory=90, extra="requirements = false"):
            return self.pool.submit("exit 0", memory, owner, extra)
        others = [node("bob"), node(memory=91)]
        nodes = [node(), node()]
        node(extra=f"{steady_at(500)}\n{outgrew(128)}\npriority = 1").wait_ended()
        switch("up", "SLOTMEM_MAX_REQUEST_MEMORY = 4 * 1024")
        for job in nodes:
            self.wait_requests(job, 640)
        self.wait_requests(short, 384, 384)
        self.wait_requests(huge, 2048, 2048)
        self.assertRegex(of_idle(short, "SlotmemLearned")[0],
                         r"^raised from 100 to 384 MiB at \d+, since 1 of 1 siblings needed more$")
        self.assertEqual(of_idle(short, "SlotmemFirstRequest"), ["100", "100"])
        told = run("slotmem", "explain", f"{cluster(short)}.1", user="alice", check=False).stdout
        self.assertIn("to 384 MiB, since 1 of 1 siblings needed more", " ".join(told.split()))
        learning.next_pass()
        for job in untouched + others:
            self.assertEqual(set(of_idle(job, "SlotmemLearned")), {"undefined"}, job.id)

        # A learner that starts afresh comes to the same sizes, and edits only what has changed.
        learning.configure("up", "SLOTMEM_MAX_REQUEST_MEMORY = 1000")
        for pid in pids("-f", "slotmem learn"):
            kill(pid)
        self.wait_requests(huge, 1000, 1000)
        edited = [decision.get("job", "").partition(".")[0] for decision in learning.decisions()]
        self.assertEqual(edited.count(cluster(short)), 1)
        switch("off")
        for job in short, huge:
            self.wait_requests(job, 100, 100)
        self.wait_requests(nodes[1], 90)
        self.assertEqual(set(of_idle(short, "SlotmemFirstRequest")), {"undefined"})

        # An owner's own edit stands, even one back to the first request.
        switch("up")
        self.wait_requests(short, 384, 384)
        run("condor_qedit", f"{cluster(short)}.1", "RequestMemory", "100", user="alice")
        wait_for(lambda: of_idle(short, "SlotmemFirstRequest") == ["undefined", "100"],
                 "its attributes to go")
        self.assertEqual(of_idle(short, "SlotmemLearn"), ["false", "undefined"])
        self.wait_requests(short, 100, 384)

    def test_a_dry_run_only_says_what_it_would_learn(self):
        switch("both", "SLOTMEM_LEARN_DRY_RUN = true")
        jobs = self.short([300], 100), self.siblings([90] * 3, 300)
        for job, change in zip(jobs, ("raised from 100 to 384", "lowered from 300 to 128")):
            wait_for(lambda: re.search(
                rf"for job {cluster(job)}\.\d of alice and \d more: dry run\s+because: {change}",
                run("slotmem", "history").stdout), "the journal's line", every=0.5)
            self.assertEqual(set(of_idle(job, "SlotmemLearned")), {"undefined"})
        self.assertEqual([set(of_idle(job)) for job in jobs], [{"100"}, {"300"}])

    def test_lowered_jobs_get_their_ads_back_when_the_drop_in_goes(self):
        switch("both")
        job = self.siblings([90] * 3, 300)
        query = "condor_q", "-allusers", f"{cluster(job)}.4", "-af:r", "Requirements", \
            "JobAdInformationAttrs"
        submitted = run(*query).stdout
        self.wait_requests(job, 128, 128)
        drop_ins.install(submit=None)
        run("condor_reconfig")
        self.wait_requests(job, 300, 300)
        wait_for(lambda: not pids("-f", "slotmem learn"), "the daemon to end")
        self.assertEqual(run(*query).stdout, submitted)

    def test_only_measured_successes_lower(self):
        switch("both")
        kept = [self.siblings([90] * 3, 300, "+SlotmemPeakBoundUsage = 290"),
                self.siblings(["undefined"] * 3, 300),
                self.siblings([90] * 2, 300)]
        self.wait_first_ended(*kept)
        self.wait_requests(self.siblings([90] * 3, 300), 128, 128)
        for job in kept:
            self.assertEqual(of_idle(job, "SlotmemLearned"), ["undefined"] * 2, job.id)

    def test_the_next_submission_starts_from_the_last_unless_that_was_a_trial(self):
        switch("both")
        real, trial = '+SlotmemGroup = "real"', '+SlotmemGroup = "trial"'
        self.wait_first_ended(self.siblings([90] * 10, 300, real),
                              self.siblings([90] * 4, 300, trial))
        kept = [self.siblings([], 300, trial), self.siblings([], 300, real, owner="bob"),
                self.siblings([], 300, f"{real}\n+TransferInputSizeMB = 500")]
        self.wait_requests(self.siblings([], 300, real), 128, 128)
        for job in kept:
            self.assertEqual(of_idle(job), ["300"] * 2, job.id)

    def test_a_lowered_job_that_runs_short_goes_back_at_no_charge(self):
        switch("both", "SLOTMEM_MAX_RETRIES = 0\nSLOTMEM_RELEASE_DELAY = 3600")
        self.start(elastic.policy("100%"))
        large = self.pool.submit("sleep 1 report @ready wait @end", 1408)
        large.mailbox.wait()
        steps = "touch $CHOICE(Process, 1, 1, 1, 200) wait @$CHOICE(Process, ., ., ., end)"
        job = self.pool.submit(steps, 640, count=4, extra=f"""
            +SlotmemGroup = "short"
            requirements = ProcId < 3 || MY.Go =?= true
            {steady_at("$CHOICE(Process, 50, 50, 50, undefined)")}""")
        self.wait_requests(job, 128)
        # The node is full, and the first slot to come free is one that the job must not take over.
        self.running("touch 1", 640, "bob")
        run("condor_qedit", f"{cluster(job)}.3", "Go", "true", user="alice")
        large.mailbox.send("end")
        elastic.wait_held(job)
        wait_for(lambda: elastic.runs(job) == 5, "the second run")
        last = f"{cluster(job)}.3"
        wait_for(lambda: [*additions(ads("condor_q", "-allusers", last)[0])]
                 == ["SlotmemFellShort"], "its first ad")
        job.mailbox.send("end")
        wait_for(lambda: ended(job) == 4, "the job to end")
        self.assertEqual(elastic.slot_sizes(job), [640, 640, 640, 128, 640])
        self.assertRegex(job.events().split("Job terminated.")[-1], r"Memory \(MB\).* 640 +640")

    def test_a_stopped_job_raises_siblings_that_are_yet_to_be_materialized(self):
        switch("up")
        self.start(elastic.policy("100%"))
        job = self.pool.submit("touch 150 wait @end", 100, count=4, extra="""
            +SlotmemGroup = "late"
            max_materialize = 1
            requirements = ProcId == 0 || RequestMemory > 100""")
        elastic.wait_held(job)
        job.mailbox.send("end")
        wait_for(lambda: ended(job) == 4, "all to end")
        self.assertEqual(job.events().count("Job was held"), 1)
