"""Each kind of answer about room, from `fit` and `explain`, and then what HTCondor does."""

from lib.system import MIB, pids, run, wait_for
from pool.case import PoolCase, stopped
from pool.test_explain_fit import ask, prose

LONG = True


def slot_type(number, cpus, mib, partitionable=True, **settings):
    settings["PARTITIONABLE"] = partitionable
    return f"SLOT_TYPE_{number} = cpus={cpus}, mem={mib}\nNUM_SLOTS_TYPE_{number} = 1\n" + "".join(
        f"SLOT_TYPE_{number}_{name} = {value}\n" for name, value in settings.items())


# The last slot is too small for any job but the one that shows that the others have had their turn.
# On a claim that is reused, a job would start in the slot of the job before it.
SITE = "MEMORY = 12000\nNUM_CPUS = 24\nCLAIM_WORKLIFE = 0\n" + slot_type(9, 1, 64, False)


def explained(job):
    return prose("explain", job.id, "--schedd", user=job.owner)


class AnswerCase(PoolCase):
    DROP_IN = True

    def setUp(self):
        super().setUp()
        self.wait_collector()

    def wait_collector(self):
        columns = "-af", "Name", "Memory", "Cpus", "State"

        def rows(*source):
            return sorted(run("condor_status", *source, "-constraint", 'SlotType != "Dynamic"',
                              *columns).stdout.splitlines())
        wait_for(lambda: rows() == rows("-direct", self.pool.startd_address()), "the collector",
                 every=0.5)

    def run_later_job(self):
        self.pool.submit("exit 0", 10, extra="requirements = Memory == 64\npriority = -9"
                         ).wait_ended()
        wait_for(lambda: all(ad["State"] == "Unclaimed" for ad in self.pool.slot_ads()
                             if ad["TotalSlotMemory"] == 64), "its slot to be free", every=0.3)

    def assert_not_started(self, jobs):
        self.run_later_job()
        for job in jobs:
            self.assertEqual((job.ad()["JobStatus"], job.ad().get("NumShadowStarts", 0)), (1, 0))

    def assert_fills_as_foretold(self, asks):
        """Asks for each slot's request, and gives that slot one job more than is said to fit."""
        foretold = {}
        for slot, words in asks.items():
            answer = ask("fit", *words)[1]
            foretold[slot] = answer["slots"][slot - 1]["now"]
            known = [each["now"] for each in answer["slots"] if each["now"]["jobs"]]
            kinds = [kind for kind in ask("fit", *words, "--pool")[1]["kinds"] if kind["jobs_now"]]
            self.assertEqual(
                {(kind["allocated_bytes"], kind["allocated_cpus"]) for kind in kinds},
                {(each["allocated_bytes"], each["allocated_cpus"]) for each in known})
            self.assertEqual(sum(kind["jobs_now"] for kind in kinds),
                             sum(each["jobs"] for each in known))
        jobs = {}
        for slot, (mib, *flags) in asks.items():
            given = dict(zip(flags[::2], flags[1::2]))
            jobs[slot] = self.pool.submit(
                "report @ready hold", mib, count=foretold[slot]["jobs"] + 1, extra=f"""
                request_cpus = {given.get("--cpus", 1)}
                requirements = SlotID == {slot} && Memory >= {given.get("--requires-memory", 0)}""")
        for slot, job in jobs.items():
            if foretold[slot]["jobs"]:
                job.mailbox.wait(count=foretold[slot]["jobs"])
        self.run_later_job()
        for slot, said in foretold.items():
            ads = [ad for ad in self.pool.slot_ads() if ad["SlotID"] == slot]
            taken = [(ad["Memory"] * MIB, ad["Cpus"]) for ad in ads if ad["State"] == "Claimed"]
            left = sum(ad["Memory"] * MIB for ad in ads if ad["State"] != "Claimed")
            self.assertEqual(
                (len(taken), max(taken, default=(None, None)), left),
                (said["jobs"], (said["allocated_bytes"], said["allocated_cpus"]),
                 said["left_bytes"]), f"slot {slot}")
        return [said["jobs"] for said in foretold.values()]


class OwnRules(AnswerCase):
    CONFIG = SITE + "".join([
        slot_type(1, 4, 2000, CONSUMPTION_POLICY=True,
                  CONSUMPTION_MEMORY="quantize(TARGET.RequestMemory, {300})",
                  CONSUMPTION_CPUS="quantize(TARGET.RequestCpus, {2})"),
        slot_type(2, 5, 2000, MODIFY_REQUEST_EXPR_REQUESTCPUS="quantize(RequestCpus, {2})",
                  MODIFY_REQUEST_EXPR_REQUESTMEMORY="max({RequestMemory, 200 * RequestCpus})"),
        slot_type(3, 3, 1000, CONSUMPTION_POLICY=True, CONSUMPTION_MEMORY=400),
        slot_type(4, 4, 3000),
        slot_type(5, 1, 700, False),
        slot_type(6, 2, 1000, MODIFY_REQUEST_EXPR_REQUESTMEMORY="RequestMemory + JobsOwnMargin")])

    def test_each_slot_fills_as_foretold(self):
        self.assertIn("In slot2, each job takes 2 cores", prose("fit", "100"))
        self.assertEqual(self.assert_fills_as_foretold({
            1: ["290"], 2: ["100"], 3: ["1500"], 4: ["500", "--requires-memory", "1900"],
            5: ["100", "--requires-memory", "650"], 6: ["1001"]}), [2, 3, 2, 3, 1, 0])

    def test_a_rule_that_reads_more_of_the_job_gives_no_size(self):
        answer = ask("fit", "100")[1]
        self.assertEqual((answer["fits"], answer["jobs_now"], answer["slots"][5]["rounded_bytes"]),
                         ("now", None, None))
        jobs = [self.pool.submit("hold", extra=f"requirements = SlotID == 6\n{margin}")
                for margin in ("", "+JobsOwnMargin = 7")]
        self.assertEqual([job.slot_ad()["Memory"] for job in jobs], [100, 107])


class MustRound(AnswerCase):
    CONFIG = SITE + "MUST_MODIFY_REQUEST_EXPRS = true\n" + "".join([
        slot_type(1, 4, 1000), slot_type(2, 4, 1000), slot_type(3, 5, 1000)])

    def test_what_fits_only_unrounded_does_not_start(self):
        self.assertEqual([ask("fit", "990", *flag)[0] for flag in ([], ["--pool"])], [4, 4])
        self.assertEqual(self.assert_fills_as_foretold(
            {1: ["450"], 2: ["990"], 3: ["100", "--cpus", "2"]}), [1, 0, 2])


class IdleJobs(AnswerCase):
    CONFIG = (SITE + slot_type(1, 4, 3000) + slot_type(2, 1, 600, False)
              + "START = TARGET.Shunned =!= true")

    def submit_and_ask(self, cases):
        jobs = [self.pool.submit("report @ready wait @end", memory, extra=extra)
                for memory, extra, _ in cases]
        for job, (_, _, said) in zip(jobs, cases):
            self.assertRegex(explained(job), said)
        return jobs

    def test_what_is_said_not_to_start_does_not(self):
        never = "can never start in this pool. "
        unmatched = "No slot matches it now. Its requirements, or START, keep it from "
        self.assert_not_started(self.submit_and_ask([
            (3001, "", never + "The largest slot has 3000 MiB"),
            ("(2 * 2500)", "", "It now asks for 5000 MiB.*" + never),
            (100, "request_cpus = 5", never + "No slot has both .* 5 cores"),
            (500, "requirements = Memory > 3000", never + ".* requires Memory >= 3001"),
            (1000, "requirements = SlotID == 2", unmatched + "1 slot .* too large for 2 slots"),
            (500, "requirements = 3001 <= Memory", unmatched + "2 slots"),
            (500, "+Shunned = true", unmatched + "2 slots")]))

    def test_what_is_said_to_have_room_starts(self):
        room = "there is room for it now"
        with stopped(pids("-o", "-x", "condor_negotiat")[0]):
            jobs = self.submit_and_ask([
                (500, "requirements = Memory >= 1.5 * 1024",
                 room + ".* It gets 512 MiB: Memory >= 1536 .* put request_memory = 1536"),
                ("ifThenElse(isUndefined(MemoryUsage), 300, 9000)",
                 "requirements = SlotID == 1 && (Memory >= 9000 || Cpus > 0)",
                 "It now asks for 300 MiB.*" + room),
                ("(TARGET.TotalSlotMemory / 10 ?: 9000)", "requirements = SlotID == 1",
                 "room for it is unknown.* without a slot"),
                (100, "requirements = SlotID == 2 && Memory >= 600", room)])
            self.assertNotIn("It gets", explained(jobs[1]))
        self.assertEqual([job.slot_ad()["Memory"] for job in jobs], [512, 384, 384, 600])
        jobs[0].mailbox.wait()
        for words in [], ["--schedd"]:
            wait_for(lambda: "It gets 512 MiB: Memory >= 1536" in prose(
                "explain", jobs[0].id, *words), "the same of the running job", every=0.5)

    def test_what_is_said_to_wait_starts_once_there_is_room(self):
        first = [self.running("", 2000, "bob", extra="request_cpus = 2"),
                 self.running("", 100, "bob", extra="requirements = SlotID == 2")]
        self.wait_collector()
        self.assertEqual([ask("fit", "1000", *flag)[0] for flag in ([], ["--pool"])], [3, 3])
        waits = "No slot has room for it now. It waits for one of these: 1 slot "
        jobs = self.submit_and_ask([
            (1000, "", waits + "with too little memory free. The most .* is 952 MiB"),
            (100, "requirements = Memory >= 1200", waits + ".* It requires 1200 MiB to be free"),
            (100, "request_cpus = 3", waits + "with too few cores free"),
            (100, "requirements = SlotID == 2", waits + "taken.* keep it from 1 slot")])
        self.assert_not_started(jobs)
        for job in first:
            job.remove()
        for job in jobs:
            job.mailbox.send("end")
        for job in jobs:
            job.wait_ended()

    def test_a_job_waits_for_a_drain(self):
        run("condor_drain", self.pool.startd_address())
        wait_for(lambda: all((ad["State"], ad["Activity"]) == ("Drained", "Idle")
                             for ad in self.pool.slot_ads()), "the drain", every=0.5)
        self.wait_collector()
        job, = self.submit_and_ask([(1000, "", "It waits for one of these: 1 slot closed")])
        run("condor_drain", "-cancel", self.pool.startd_address())
        job.mailbox.wait()


class ReusedClaim(AnswerCase):
    CONFIG = slot_type(1, 1, 1000)

    def test_a_job_in_the_slot_of_the_job_before_it(self):
        first = self.pool.submit("report @ready wait @end", 600)
        first.mailbox.wait()
        job = self.pool.submit("report @ready hold", 100)
        # The schedd's list of jobs for its claims is rebuilt only now and then.
        wait_for(lambda: "LastRejMatchTime" in job.ad(), "a negotiation", every=0.3)
        first.mailbox.send("end")
        job.mailbox.wait()
        self.assertEqual(job.slot_ad()["Memory"], 640)
        self.assertRegex(prose("explain", job.id), "Allocated 640 MiB.* That gives 128 MiB, so "
                                                   "this slot was cut for an earlier job")
