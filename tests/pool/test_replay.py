"""`slotmem replay`, on made-up histories and on what condor_history really prints."""

import json
import random
import tempfile

from lib import learning
from lib.case import LoggedCase
from lib.system import MIB, run, wait_for
from pool.case import PoolCase


def replay(history, *flags):
    return run("slotmem", "replay", "-", *flags, input=history, user="nobody", cwd="/").stdout


def sizes(history, *flags):
    return {job["job"]: job["request_bytes"] and job["request_bytes"] / MIB
            for job in json.loads(replay(history, "--json", *flags))["jobs"]}


def record(proc, start, end, peak, **more):
    return {"ClusterId": 1, "ProcId": proc, "Owner": "alice", "JobStatus": 4, "RequestMemory": 4096,
            "MemoryUsage": peak, "JobCurrentStartDate": start, "CompletionDate": end, **more}


class MadeUp(LoggedCase):
    def logs(self):
        return ""

    def test_only_jobs_that_ended_before_a_start_inform_it(self):
        dice = random.Random(1)
        starts = [dice.randrange(1, 300) for _ in range(200)]
        jobs = [record(proc, start, start + dice.randrange(40), dice.randrange(500, 900))
                for proc, start in enumerate(starts)]
        first = sizes(json.dumps(jobs))
        self.assertGreater(len(set(first.values())), 3)
        for now in sorted(starts)[::20]:
            other_future = [job if job["CompletionDate"] < now else {**job, "MemoryUsage": 9000}
                            for job in dice.sample(jobs, len(jobs))]
            second = sizes(json.dumps(other_future))
            started = [f"1.{proc}" for proc, start in enumerate(starts) if start <= now]
            self.assertEqual([second[job] for job in started], [first[job] for job in started])
            self.assertNotEqual(second, first)

    def test_the_totals_charge_a_rerun_and_the_cap_holds(self):
        jobs = [record(proc, 1, 3601, 90) for proc in range(3)]
        text = replay(json.dumps(jobs + [record(3, 4000, 7600, 200)]))
        self.assertRegex(text, r"As requested +16\.0 +2\.9%\nWith learning +16\.1 +2\.8%")
        self.assertIn("Lowered: 1. Of those, 1 would have run again, which is 25.0% of jobs", text)
        jobs = [record(proc, 1, 3601, 9000) for proc in range(4)]
        jobs += [record(4, 8000, 8001, 1), record(5, 8000, 8001, 1, SlotmemLearn=False)]
        self.assertEqual(list(sizes(json.dumps(jobs), "--max-request", "5G").values()),
                         [4096, 4096, 4096, 4096, 5120, 4096])

    def test_an_export_gives_the_same_figures_and_says_what_learning_leaves_alone(self):
        start, killed = 1719302564, {"LastHoldReasonCode": 34, "LastHoldReasonSubCode": 102}
        jobs = [record(proc, start, start + 3600, 90) for proc in range(3)] + [
            record(3, start + 4000, start + 7600, 90),
            record(4, start, start + 3600, 5000, Cmd="b", RemoteWallClockTime=5400, **killed),
            record(5, start, start + 3600, 4000, Cmd="c", JobStatus=3, **killed),
            record(6, start, start + 3600, 90, JobUniverse=7)]
        clean = json.dumps([{**job, "RequestCpus": 2} for job in jobs])
        export = "".join(json.dumps({
            **job, "RequestCpus": "2", "RequestMemory": "/Expr(2048 * RequestCpus)/",
            **{date: 1000 * job[date] for date in ("JobCurrentStartDate", "CompletionDate")},
        }) + "\n" for job in jobs)

        expected, got = (json.loads(replay(history, "--json")) for history in (clean, export))
        self.assertEqual((expected["lost_jobs"], expected["lost_core_seconds"]), (2, 3 * 3600))
        self.assertEqual(got["policies_as_written"]["learn_both"]["freed_byte_seconds"], 0)
        self.assertEqual({**got, "policies_as_written": got["policies"]},
                         {**expected, "evaluated_requests": 6})
        row = r"\nelastic, learn both +1 to 2 +1\.0 to 3\.0 +%s +0 \(0\.0%%\)\n"
        text = replay(export)
        self.assertIn("Left out 1: in no slot", text)
        self.assertIn("Lost to memory: 2 jobs, and 3.0 core-hours.", text)
        self.assertRegex(text, row % r"3\.9 \(13%\)" + r"\n.* 6 are expressions(?s:.*)"
                         + row % r"0\.0 \(0%\)")
        self.assertNotIn("xpressions", replay(clean))
        self.assertRegex(replay(clean, "--lend-factor", "1"), r"\nelastic +0 +0\.0 ")


class Real(PoolCase):
    def test_every_form_of_a_real_history_gives_the_same(self):
        self.assertEqual(sizes(run("condor_history", "-json", check=False).stdout), {})
        job = self.pool.submit("exit 0", 300, count=4, extra="""
            requirements = ProcId < 3 || time() > MY.Go
            +Odd = {[a = "}"], "\\""}
            +SlotmemPeakUsage = 90""")
        wait_for(lambda: learning.ended(job) == 3, "three siblings")
        wait_for(lambda: len(sizes(run("condor_history", "-json").stdout)) == 3, "their records")
        last_end = max(map(int, run("condor_history", "-af", "CompletionDate").stdout.split()))
        run("condor_qedit", "1.3", "Go", str(last_end + 1), user="alice")
        self.pool.submit("exit 0", "2 * 50")
        run("condor_rm", self.pool.submit("exit 0", extra="hold = true").id, user="alice")
        wait_for(lambda: len(run("condor_history", "-af", "ProcId").stdout.split()) == 6, "all")

        expected = {"1.0": 300, "1.1": 300, "1.2": 300, "1.3": 128, "2.0": 100, "3.0": 100}
        for form in "-json", "-jsonl", "-long":
            history = run("condor_history", form).stdout
            self.assertEqual(sizes(history), expected, form)
            self.assertEqual(sizes("\ufeff" + history.replace("\n", "\r\n")), expected, form)
            with tempfile.NamedTemporaryFile("w") as cut:
                print(history[:-200], end="", file=cut, flush=True)
                done = run("slotmem", "replay", cut.name, check=False)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertRegex(done.stderr, r"line \d+: it is cut short")
        path = run("condor_config_val", "HISTORY").stdout.strip()
        self.assertIn("6 jobs", run("slotmem", "replay", path).stdout)
        table = run("slotmem", "replay", "-", input=run("condor_history").stdout, check=False)
        self.assertIn("not what `condor_history -json` or `-long` prints", table.stderr)
