"""`slotmem status` and `slotmem report`."""

import json
import math
import re

from lib import slotmem
from lib.system import MIB, read, run, wait_for
from pool.case import NodeCase, PoolCase

HTCONDOR = "23"


def row(text, word):
    (line,) = [line for line in text.splitlines() if re.search(rf"(^|\s){word}(\s|$)", line)]
    return line


class NoPool(NodeCase):
    def test_status_without_htcondor_gives_the_node(self):
        status = slotmem.status()
        self.assertEqual((status["format"], status["htcondor"], status["slots"]), (1, False, []))
        self.assertEqual(status["node"]["total_bytes"], slotmem.ram_bytes())
        self.assertIsNone(status["node"]["unallocated_bytes"])
        self.assertIn("HTCondor", run("slotmem", "status").stdout)

    def test_bad_arguments_are_named(self):
        for arguments in ["stats"], ["status", "--jsno"], ["report", "extra"]:
            done = run("slotmem", *arguments, check=False)
            self.assertNotEqual(done.returncode, 0, arguments)
            self.assertIn(arguments[-1], done.stderr)
        self.assertIn("status", run("slotmem", "--help").stdout)

    def test_a_report_with_no_journal_is_empty(self):
        self.assertEqual(json.loads(run("slotmem", "report", "--json").stdout)["groups"], [])

    def test_a_node_advises_from_good_runs_and_counts_what_it_leaves_out(self):
        def line(job, ended, peak, schedd="a"):
            return json.dumps({
                "format": 1, "owner": "alice", "job": job, "global_job_id": f"{schedd}#{job}#1",
                "requested_bytes": 8192 * MIB, "allocated_bytes": 8192 * MIB, "ended": ended,
                "peak_bytes": peak and peak * MIB, "run_seconds": 1}) + "\n"
        slotmem.JOURNAL.parent.mkdir()
        slotmem.JOURNAL.write_text(
            line("1.0", "exit 1", 20) + line("1.1", "signal 11", 20) + line("2.0", "exit 0", 1600)
            + line("2.1", "exit 1", 20) + line("2.0", "exit 0", None, "b") + '{"torn')
        report = json.loads(run("slotmem", "report", "--json").stdout)
        self.assertCountEqual(
            [(group["schedd"], group["cluster"], group["jobs"], group["request_memory_mib"],
              group["same_memory_factor"]) for group in report["groups"]],
            [("a", 1, 2, None, None), ("a", 2, 2, 1920, round(8192 / 1920, 12)),
             ("b", 2, 1, None, None)])
        self.assertEqual({cause: count for cause, count in report["left_out"].items() if count},
                         {"damaged": 1, "no_peak": 1})
        self.assertIn("\n    0 [##________] 8192; 4.3 times as many",
                      run("slotmem", "report").stdout)

    def test_a_table_is_aligned_whole_and_harmless_at_any_length(self):
        owners = ["a\x1b[2Jb", "x" * 30, *(f"z{i:05}" for i in range(10_001))]
        slotmem.JOURNAL.parent.mkdir()
        slotmem.JOURNAL.write_text("".join(
            json.dumps({"format": 1, "owner": owner, "job": f"{i}.0", "peak_bytes": MIB,
                        "ended": "exit 0",
                        "oom_killed": i in (1, 10_002)}) + "\n" for i, owner in enumerate(owners)))
        text = run("env", "COLUMNS=20", "slotmem", "report").stdout
        heading, first, second, note, *rest = text.partition("\n\n")[0].splitlines()
        self.assertEqual({row.index("request_memory") for row in (first, second, rest[-2])},
                         {heading.index("USE")})
        self.assertEqual((first.split()[0], second.split()[0]), ("a__2Jb", owners[1]))
        self.assertRegex(note, "^    The OOM killer")
        self.assertEqual([line.split()[0] for line in rest], [*owners[2:], "The"])


class Status(PoolCase):
    def setUp(self):
        super().setUp()
        self.leftover = self.leave(50, "bob")
        self.pool.clear()
        self.modest = self.running("name modest touch 20", 200)
        self.greedy = self.running("name greedy touch 200", owner="bob")

    def assert_slots(self, status):
        self.assertEqual(
            [(slot["slot"], slot["job"], slot["owner"], slot["requested_bytes"],
              slot["allocated_bytes"], slot["limit_bytes"]) for slot in status["slots"]],
            [(self.greedy.slot(), self.greedy.id, "bob", 100 * MIB, 128 * MIB, None),
             (self.modest.slot(), self.modest.id, "alice", 200 * MIB, 256 * MIB, None)])
        self.assert_mib(status["slots"][0]["used_bytes"], 200)
        self.assert_mib(status["slots"][0]["exceeded_bytes"], 72)
        self.assert_mib(status["node"]["jobs_used_bytes"], 220)
        self.assert_mib(status["node"]["leftover_bytes"], 50)

    def assert_status(self, status):
        self.assert_slots(status)
        self.assertEqual([(found["owner"], found["proven"]) for found in status["leftovers"]],
                         [("bob", True)])

    def test_a_command_that_steers_tells_its_outcome_as_json(self):
        told = json.loads(run("slotmem", "reap", "--json", "--dry-run").stdout)
        self.assertEqual(told["exit_status"], 0)
        self.assertRegex(told["output"][-1], "^1 ended job: would free 5[01] MiB")

    def test_status_without_collectd(self):
        status = slotmem.status()
        self.assert_status(status)
        pid = self.greedy.mailbox.wait().pid
        self.assertEqual([(process["pid"], process["name"])
                          for process in status["slots"][0]["processes"]], [(pid, "greedy")])

        text = run("slotmem", "status").stdout
        greedy, modest = row(text, self.greedy.slot()), row(text, self.modest.slot())
        self.assertRegex(greedy, rf"{self.greedy.id} +bob +100\D.*128\D.*20[01]\D.*7[23]\D")
        self.assertLess(text.index(greedy), text.index(modest), "offenders come first")
        self.assertRegex(text[text.index(modest):], r"(?is)leftover.*bob.*\b5[01]\D")
        self.assertNotIn("\x1b", text, "no colour in a pipe")

        text = run("slotmem", "status", "--processes").stdout
        self.assertRegex(text, rf"\b{pid}\b.*greedy|greedy.*\b{pid}\b")
        self.assertRegex(text, rf"\b{self.leftover}\b.*memload|memload.*\b{self.leftover}\b")

        done = run("slotmem", "status", user="alice", check=False)
        self.assertIn("root", done.stdout + done.stderr, "an ordinary user is told what to do")
        self.assertFalse((slotmem.RUNTIME / "state.json").exists())

    def test_status_with_collectd_for_root_and_for_a_user(self):
        collectd = self.start()
        self.wait_identified(self.greedy)
        self.wait_mib("node/node_bytes-leftover", 50)
        collectd.wait_samples(2)
        self.assert_status(slotmem.status())
        public = slotmem.status("alice")
        self.assert_slots(public)
        self.assertFalse({"leftovers", "owners"} & public.keys())
        self.assertIn(self.greedy.id, row(run("slotmem", "status", user="alice").stdout,
                                          self.greedy.slot()))


class Report(PoolCase):
    LONG = True

    def journal(self, count):
        return wait_for(lambda: len(lines := read(slotmem.JOURNAL).split("\n")[:-1]) >= count
                        and [json.loads(line) for line in lines], f"{count} lines in the journal")

    def test_ended_jobs_are_journalled_and_right_sized(self):
        collectd = self.start()
        wasteful = self.pool.submit("touch 60 report @ready wait @go", 1000, count=2)
        greedy = self.pool.submit("touch 200 report @ready wait @go exit 3", owner="bob")
        killed = self.running("touch 20", owner="bob")
        wasteful.mailbox.wait(count=2)
        greedy.mailbox.wait()
        for job in wasteful, greedy, killed:
            self.wait_identified(job)
        collectd.wait_samples(4)
        wasteful.mailbox.send("go")
        greedy.mailbox.send("go")
        run("kill", "-KILL", str(killed.mailbox.wait().pid))

        lines = {line["job"]: line for line in self.journal(4)}
        self.assertEqual([lines[job.id]["ended"] for job in (wasteful, greedy, killed)],
                         ["exit 0", "exit 3", "signal 9"])
        line = lines[greedy.id]
        self.assertEqual((line["owner"], line["requested_bytes"], line["allocated_bytes"]),
                         ("bob", 100 * MIB, 128 * MIB))
        self.assert_mib(line["peak_bytes"], 200)
        self.assertGreater(line["run_seconds"], 1)

        collectd.stop()
        with slotmem.JOURNAL.open("a") as journal:
            journal.write('{"job": "torn by a cra')
        groups = {f"{group['cluster']}.0": group for group in
                  json.loads(run("slotmem", "report", "--json").stdout)["groups"]}
        group = groups[wasteful.id]
        self.assertEqual((group["owner"], group["jobs"], group["exceeded_jobs"]), ("alice", 2, 0))
        self.assertGreater(group["wasted_byte_seconds"], 2 * 900 * MIB)
        self.assertIn(group["request_memory_mib"], range(60, 129))
        self.assertEqual(groups[greedy.id]["exceeded_jobs"], 1)
        self.assertIn(groups[greedy.id]["request_memory_mib"], range(200, 385))
        self.assertIsNone(groups[killed.id]["request_memory_mib"])
        self.assertRegex(run("slotmem", "report").stdout,
                         rf"alice.*\b{group['request_memory_mib']}")

    def test_a_crash_and_a_stopped_run_give_no_advice_to_the_report_or_the_dashboard(self):
        collectd = self.start()
        crashed = self.pool.submit("touch 20 report @ready wait @go exit 1", 1000)
        polite = self.pool.submit_script("trap 'exit 0' TERM\nmemload touch 20 report @ready hold &"
                                         "\nwait", 1000, extra="requirements = NumJobStarts == 0")
        for job in crashed, polite:
            job.mailbox.wait()
            self.wait_identified(job)
        collectd.wait_samples(2)
        crashed.mailbox.send("go")
        run("slotmem", "vacate", polite.id)
        self.assertEqual({line["job"]: line["stopped"] for line in self.journal(2)},
                         {crashed.id: False, polite.id: True})
        collectd.wait_samples(2)
        self.assertTrue(math.isnan(collectd.latest("node/owner_advised_bytes-alice")))
        self.assertEqual([(group["measured"], group["request_memory_mib"]) for group in
                          json.loads(run("slotmem", "report", "--json").stdout)["groups"]],
                         [(1, None)] * 2)
