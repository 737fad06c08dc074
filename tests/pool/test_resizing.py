"""The daemon beside the schedd: which held jobs run again, at what size, and what their ads say."""

import re

from lib import learning
from lib.condor import MEMLOAD, Mailbox
from lib.elastic import slot_sizes
from lib.learning import switch
from lib.system import read, run, wait_for
from pool.resizecase import ResizeCase, additions, ads, explained

SLOW = True


class ResizingCase(ResizeCase):
    CONFIG = ResizeCase.CONFIG + """
        PID_SNAPSHOT_INTERVAL = 1
        STARTER_UPDATE_INTERVAL = 1
        SHADOW_QUEUE_UPDATE_INTERVAL = 1
        START = TARGET.Picky =!= true || RequestMemory <= 700
        SYSTEM_PERIODIC_HOLD = Watched && JobStatus == 2 && MemoryUsage > RequestMemory
        STARTD_ATTRS = SlotmemState SlotmemOomKills
        SlotmemState = "measuring"
        SlotmemOomKills = "slot1_7:100:node,slot1_8:100:job"
        DAGMAN_USER_LOG_SCAN_INTERVAL = 1
    """


class Resizing(ResizingCase):
    def needs(self, mib, memory=100, extra=""):
        return self.pool.submit("wait @end", memory, extra=f"+Needs = {mib}\n{extra}")

    def history(self, job):
        return wait_for(lambda: ads("condor_history", job.id), f"job {job.id} in the history")[0]

    def test_requests_are_plain_numbers_and_an_untouched_job_gets_no_attribute(self):
        switch("up")
        fits, short, sum_ = self.needs(1), self.needs(200, 99), self.needs(200, "(50 + 50)")
        for job in short, sum_:
            wait_for(lambda: slot_sizes(job) == [128, 384], f"the second run of job {job.id}")
        self.assertIn("slotmem: run 1 was stopped after it used at least 200 MiB of memory. The "
                      "job now asks for 304 MiB (retry 1 of 3). In its submit file, put "
                      "request_memory = 304M", short.events())
        queued = [job.ad() for job in (fits, short, sum_)]
        for job in fits, short, sum_:
            job.mailbox.send("end")
        for each in queued, [self.history(job) for job in (fits, short, sum_)]:
            self.assertEqual([repr(ad["RequestMemory"]) for ad in each], ["100", "304", "304"])
            self.assertEqual([ad.get("SlotmemFirstRequest") for ad in each],
                             [None, 99, "/Expr((50 + 50))/"])
            self.assertEqual([name for name in each[0] if name.startswith("Slotmem")], [])
        self.assertIn("Requested 99 MiB", explained(short))
        self.assertRegex(run("slotmem", "history", "--job", short.id).stdout,
                         r"resize for job \S+ of alice: done\n.*\n.* release for job")

    def test_a_job_stops_at_the_largest_slot_that_could_run_it(self):
        switch("off")
        greedy = self.needs(3000, 800)
        own = r'requirements = regexp("\.test$", Machine) && RequestMemory * Cpus <= 16 * 650'
        for extra, mib in ("+Picky = true", 700), (own, 650):
            job = self.killed(600, extra=f"{extra}\n+Folder = \"C:\\\"")
            self.wait_released(job, mib)
            run("condor_rm", job.id, user="alice")
        self.wait_stays(greedy, "the pool's largest slot has 2048 MiB")
        self.assertEqual((slot_sizes(greedy), greedy.ad()["RequestMemory"]), ([896, 2048], 2048))

    def test_other_holds_stay_and_so_do_jobs_with_a_retry_of_their_own(self):
        switch("off", "SLOTMEM_GIVE_UP_AGE = 1h")
        over = {"MemoryUsage": 300, "MemoryProvisioned": 256}
        grows = "(100 * (1 + (NumJobStarts ?: 0)))"
        later = "periodic_release = HoldReasonCode == {} && time() - EnteredCurrentStatus > 3600"
        own = self.killed(memory=grows, extra=later.format(34))
        self.assert_left(
            own, self.held("Error from slot1_1@himem01: ran for over 72 hours", 21, **over),
            self.held("Job has exceeded request_disk (1.00 GB)", HoldReasonSubCode=104, **over),
            self.held("Job is using 9KB of space, over the limit of 8KB", **over),
            self.held("via condor_hold: it uses too much memory", 1, **over),
            self.held("The job attribute PeriodicHold expression 'MemoryUsage > 1'", 3, **over),
            self.killed(HoldReasonSubCode=102, TransformOnEvict='"RequestMemory"'))
        self.assertIn("a periodic release and a request that grows", explained(own))
        self.wait_stays(self.killed(QDate=1), "older than SLOTMEM_GIVE_UP_AGE")
        idle = "requirements = false\n"
        self.wait_released(self.killed(memory=grows, extra=idle + later.format(21)), 384)
        self.wait_released(self.killed(extra=idle + later.format(34)), 384)

    def test_a_request_that_is_an_expression_is_evaluated_and_its_own_growth_is_kept(self):
        switch("off")
        rule = "The system macro SYSTEM_PERIODIC_HOLD expression 'MemoryUsage > RequestMemory || T'"
        within, over = (self.held(rule, 26, request, MemoryUsage=72, MemoryProvisioned=128)
                        for request in ("(2 * 40)", "(2 * 25)"))
        self.wait_released(over, 112)
        self.assert_left(within)
        job = self.held("slotmem: the job used 200 MiB of memory and was allocated 128 MiB", 21,
                        "(100 * pow(4, NumJobStarts))", NumJobStarts=1,
                        extra="requirements = false\nperiodic_release = HoldReasonCode == 34")
        self.wait_released(job, "/Expr((100 * pow(4,NumJobStarts)))/")

    def test_a_job_whose_node_ran_out_runs_again_as_it_is_and_teaches_nothing(self):
        """The node's list of kills is staged here. The guest's tests have it made by real ones."""
        switch("up")
        siblings = []
        for slot, request, then in ("slot1_7", 201, 201), ("slot1_8", 202, 384):
            siblings.append(self.pool.submit("hold", request, extra="requirements = false"))
            job = self.killed(memory=request, LastRemoteHost=f'"{slot}@node1.slotmem.test"',
                              JobCurrentStartDate=90)
            self.wait_released(job, then)
        wait_for(lambda: siblings[1].ad()["RequestMemory"] == 384, "the second sibling's raise")
        self.assertEqual(siblings[0].ad()["RequestMemory"], 201)

        job = self.held("Job has gone over cgroup memory limit of 768 megabytes. Peak usage: 700 "
                        "megabytes.", memory=768)
        self.wait_released(job, 768)
        self.assertEqual(additions(job.ad()), {})
        wait_for(lambda: "its node ran out of memory" in job.events(), "the owner's log")

    def test_the_sites_limits_hold_whatever_an_owner_edits(self):
        switch("both", """
            SUBMIT_REQUIREMENT_NAMES = Size Moment Hint Share
            SUBMIT_REQUIREMENT_Share = (Share ?: 0) <= 30 && MY.Name == MY.Machine
            SUBMIT_REQUIREMENT_Size = TARGET.RequestMemory <= MY.MostPerCore * RequestCpus
            SUBMIT_REQUIREMENT_Moment = HoldReasonCode =!= 34
            SUBMIT_REQUIREMENT_Hint = RequestMemory < 210
            SUBMIT_REQUIREMENT_Hint_IS_WARNING = true
            MostPerCore = 333
            SCHEDD_ATTRS = MostPerCore
            SLOTMEM_MAX_REQUEST_MEMORY = 1G""")
        self.wait_released(self.killed(), 333)
        self.wait_stays(self.killed(384), "SUBMIT_REQUIREMENT_Size allows it no more than 333 MiB")
        self.wait_released(self.killed(extra="requirements = false\n+Share = RequestMemory / 10"),
                           309)
        wide = "requirements = false\nrequest_cpus = 8"
        self.wait_released(self.killed(extra=wide, SlotmemPeakUsage=900), 1024)
        forged = self.pool.submit("hold", 200, extra="requirements = false")
        self.edit(forged, SlotmemFirstRequest=99999, NumShadowStarts=1,
                  SlotmemLearned='"lowered from 99999 to 200 MiB"')
        wait_for(lambda: not additions(forged.ad()), "the forged attributes to go")
        self.assertEqual(forged.ad()["RequestMemory"], 333)

        switch("off", """
            JOB_TRANSFORM_NAMES = Cap
            JOB_TRANSFORM_Cap = EVALSET RequestMemory min({RequestMemory, 300})""")
        self.wait_released(self.killed(), 300)
        # The cluster's ad still has the request that the transform has cut down.
        forged = self.pool.submit("hold", 99999, extra="requirements = false")
        self.edit(forged, SlotmemFirstRequest=99999, SlotmemLearned='"lowered from 99999 to 300"')
        wait_for(lambda: not additions(forged.ad()), "the forged attributes to go")
        self.assertEqual(forged.ad()["RequestMemory"], 300)
        switch("off", "PROTECTED_JOB_ATTRS = RequestMemory")
        self.wait_stays(self.killed(), "the site lets no owner edit RequestMemory")


class ManyRuns(ResizingCase):
    LONG = True

    def test_retries_count_runs_and_a_sites_hold_is_sized_by_its_use(self):
        switch("off", "SLOTMEM_MAX_RETRIES = 3")
        script = """echo >> @runs; sizes=(0 200 340 560 920)
                    memload touch ${sizes[$(wc -l < @runs)]} hold"""
        job = self.pool.submit_script(script, extra="+Watched = true\nhold = true")
        for _ in range(5):
            self.edit(job, Requirements="false")
            run("condor_release", job.id, user="alice")
            run("condor_hold", job.id, user="alice")
        self.edit(job, Requirements="true")
        run("condor_release", job.id, user="alice")
        self.wait_stays(job, "the 3 retries that SLOTMEM_MAX_RETRIES gives")
        sizes = [int(size) for size in re.findall(r"now asks for (\d+) MiB", job.events())]
        self.assertEqual((len(sizes), len(slot_sizes(job))), (3, 4), sizes)
        self.assertLessEqual(sizes[0], 320)

    def test_a_dag_whose_nodes_ask_too_little_finishes(self):
        switch("up")
        folder = Mailbox().path
        (folder / "node.sub").write_text(f"""
            executable = {MEMLOAD}
            arguments = sleep 4
            transfer_output_files = ""
            transfer_executable = false
            should_transfer_files = yes
            request_memory = 98
            request_disk = 1M
            +Needs = $(mib)
            queue
        """)
        nodes = {"A": 200, "B": 600, "C": 50, "D": 250}
        (folder / "flow.dag").write_text("".join(
            f'JOB {name} node.sub\nVARS {name} mib="{mib}"\n' for name, mib in nodes.items())
            + "PARENT A B CHILD C D\n")
        run("condor_submit_dag", "flow.dag", user="alice", cwd=folder)
        wait_for(lambda: "EXITING WITH STATUS" in read(folder / "flow.dag.dagman.out"),
                 "DAGMan to end", 300, every=1)
        self.assertIn("EXITING WITH STATUS 0", read(folder / "flow.dag.dagman.out"))
        log = read(folder / "flow.dag.nodes.log")
        self.assertEqual(len(re.findall(r"(?m)^005 \((?!000)", log)), len(nodes))
        self.assertIn("slotmem: run 1 was stopped", log)
        self.assertNotIn("failed", [line["outcome"] for line in learning.decisions()])
