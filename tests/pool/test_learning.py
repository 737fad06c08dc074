"""Requests that learn. Most siblings here bring their peak along, so that no collectd is needed."""

import re

from lib import drop_ins, elastic, learning
from lib.learning import cluster, ended, of_idle, switch
from lib.system import pids, run, wait_for
from pool.case import PoolCase, kill
from pool.resizecase import additions, ads

SLOW = True


def steady_at(peak):
    """A sample that happens to meet such a short job must not make it look barely measured."""
    return f"+SlotmemPeakUsage = {peak}\n+SlotmemPriorPeakUsage = {peak}"


class Learning(PoolCase):
    DROP_IN = True
    CONFIG = learning.SITE + """
        MEMORY = 2100
        SLOTMEM_STOP_GRACE = 2
        START = TARGET.RequestMemory <= 128 || TARGET.Picky =!= true
    """

    @classmethod
    def setUpClass(cls):
        learning.configure("off")
        super().setUpClass()

    def logs(self):
        return f"{super().logs()}\n{learning.decisions()}"

    def siblings(self, peaks, memory, extra="", owner="alice"):
        """One job ends with each peak, and two more of the cluster stay idle."""
        choices = ", ".join(map(str, [*peaks, "undefined", "undefined"]))
        return self.pool.submit("exit 0", memory, owner, count=len(peaks) + 2, extra=f"""
            requirements = ProcId < {len(peaks)}
            {steady_at(f"$CHOICE(Process, {choices})")}
            {extra}""")

    def wait_requests(self, job, *sizes):
        def reached():
            self.assertEqual(of_idle(job), [str(size) for size in sizes])
            return True
        wait_for(reached, f"the requests of cluster {cluster(job)}", every=0.3)

    def test_up_raises_only_what_it_may_and_off_restores(self):
        switch("up", "SLOTMEM_MAX_REQUEST_MEMORY = 4 * 1024")
        short = self.siblings([300], 100)
        huge = self.siblings([1900], 100)
        untouched = [self.siblings([300], 100, "+SlotmemLearn = false"),
                     self.siblings([300], "(50 + 50)"),
                     self.siblings([110], 100),
                     self.siblings([700], 100, "+Picky = true"),  # START refuses any raise.
                     self.siblings([1, 1, 1], 200),
                     self.siblings([], 100, owner="bob")]
        if "$CondorVersion: 23." not in run("condor_version").stdout:
            untouched.append(self.siblings([300], 100, "retry_request_memory = 1G"))
        wait_for(lambda: run("condor_q", "-allusers", "-af", "JobStatus").stdout.split()
                 == ["1"] * 2 * (2 + len(untouched)), "the first siblings to end", every=0.5)

        # A DAG's nodes are clusters of one job. The last pass to see these has seen all above.
        def node(owner="alice", memory=90, extra="requirements = false"):
            return self.pool.submit("exit 0", memory, owner, extra)
        others = [node("bob"), node(memory=91)]
        nodes = [node(), node()]
        node(extra=steady_at(500))
        for job in nodes:
            self.wait_requests(job, 640)
        self.wait_requests(short, 384, 384)
        self.wait_requests(huge, 2048, 2048)
        self.assertRegex(of_idle(short, "SlotmemLearned")[0],
                         r"^raised from 100 to 384 MiB at \d+, since 1 of 1 siblings needed more$")
        self.assertEqual(of_idle(short, "SlotmemFirstRequest"), ["100", "100"])
        told = run("slotmem", "explain", f"{cluster(short)}.1", user="alice", check=False).stdout
        self.assertIn("to 384 MiB, since 1 of 1 siblings needed more", " ".join(told.split()))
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
        jobs = self.siblings([300], 100), self.siblings([90] * 3, 300)
        for job, change in zip(jobs, ("raised from 100 to 384", "lowered from 300 to 128")):
            wait_for(lambda: re.search(
                rf"for job {cluster(job)}\.\d of alice and \d more: dry run\s+because: {change}",
                run("slotmem", "history").stdout), "the journal's line", every=0.5)
            self.assertEqual(set(of_idle(job, "SlotmemLearned")), {"undefined"})
        self.assertEqual([set(of_idle(job)) for job in jobs], [{"100"}, {"300"}])

    def test_lowered_jobs_get_their_ads_back_when_the_drop_in_goes(self):
        switch("both")
        job = self.siblings([90] * 3, 300)
        query = "condor_q", "-allusers", f"{cluster(job)}.4", "-af:r", "Requirements"
        submitted = run(*query).stdout
        self.wait_requests(job, 128, 128)
        drop_ins.install(submit=None)
        run("condor_reconfig")
        self.wait_requests(job, 300, 300)
        wait_for(lambda: not pids("-f", "slotmem learn"), "the daemon to end")
        self.assertEqual(run(*query).stdout, submitted)

    def test_both_lowers_unless_that_could_lose_a_job(self):
        removes = "SYSTEM_PERIODIC_REMOVE = MemoryUsage > 9 * RequestMemory"
        switch("both", removes, in_force="up")
        wait_for(lambda: "SYSTEM_PERIODIC_REMOVE" in str(learning.decisions()), "the reason")
        switch("both")
        kept = [self.siblings([90] * 3, 300, "periodic_remove = JobStatus == 5"),
                self.siblings([90] * 3, 300, "requirements = ProcId < 3 && NumJobStarts == 0"),
                self.siblings([90] * 3, 300, "requirements = ProcId < 3 && Memory >= 300"),
                self.siblings([90] * 3, 300, "+SlotmemPeakBoundUsage = 290"),
                self.siblings(["undefined"] * 3, 300),
                self.siblings([90] * 2, 300)]
        wait_for(lambda: run("condor_q", "-allusers", "-af", "JobStatus").stdout.split()
                 == ["1"] * 2 * len(kept), "the first siblings to end", every=0.5)
        self.wait_requests(self.siblings([90] * 3, 300), 128, 128)
        for job in kept:
            self.assertEqual(of_idle(job, "SlotmemLearned"), ["undefined"] * 2, job.id)

    def test_a_lowered_job_that_runs_short_goes_back_at_no_charge(self):
        switch("both", "SLOTMEM_MAX_RETRIES = 0\nSLOTMEM_RELEASE_DELAY = 3600")
        self.start(elastic.policy("100%"))
        large = self.pool.submit("sleep 1 report @ready wait @end", 1408)
        large.mailbox.wait()
        steps = "touch $CHOICE(Process, 1, 1, 1, 200) wait @$CHOICE(Process, ., ., ., end)"
        job = self.pool.submit(steps, 640, count=4, extra=f"""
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
        wait_for(lambda: not additions(ads("condor_q", "-allusers", last)[0]), "its first ad")
        job.mailbox.send("end")
        wait_for(lambda: ended(job) == 4, "the job to end")
        self.assertEqual(elastic.slot_sizes(job), [640, 640, 640, 128, 640])
        self.assertRegex(job.events().split("Job terminated.")[-1], r"Memory \(MB\).* 640 +640")

    def test_a_stopped_job_raises_siblings_that_are_yet_to_be_materialized(self):
        switch("up")
        self.start(elastic.policy("100%"))
        job = self.pool.submit("touch 150 wait @end", 100, count=4, extra="""
            max_materialize = 1
            requirements = ProcId == 0 || RequestMemory > 100""")
        elastic.wait_held(job)
        job.mailbox.send("end")
        wait_for(lambda: ended(job) == 4, "all to end")
        self.assertEqual(job.events().count("Job was held"), 1)
