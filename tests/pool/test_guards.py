"""Guards, escalation and the journal, through collectd's config and the slotmem command."""

import json
import os
import time

from lib import slotmem
from lib.collectd import Collectd
from lib.condor import CONFIG_DIR
from lib.slotmem import DRAIN, VACATE, action, config
from lib.system import MIB, run, wait_for
from pool.case import ALWAYS, EXCEEDED, NodeCase, PoolCase, Recorder, script

HTCONDOR = "23"
JOURNAL = slotmem.JOURNAL.with_name("actions.jsonl")
TRUE = 'Exec "/usr/bin/true"'


def history():
    return json.loads(run("slotmem", "history", "--json").stdout)


def outcomes():
    return [(each["action"], each["outcome"]) for each in history()["decisions"]]


class OnTheNode(NodeCase):
    def test_bad_guards_are_named(self):
        for_jobs = action("jobs", 'On "exceeded"', TRUE)
        loop = action("loop", 'On "always"', TRUE, 'After "a"')
        for line, others, word in (
                ('After "nothing"', "", "nothing"), ('After "a b"', "", "name"),
                ('After "a"', "", "circle"), ('After "loop"', loop, "circle"),
                ('After "jobs"', for_jobs, "node"), ('After "jobs" "soon"', for_jobs, "soon"),
                ("Repeat 0", "", "above 0"), ("Cooldown -1", "", "-1"),
                ("MaxPerHour 0", "", "whole"), ("MaxPerHour 1.5", "", "whole"),
                ("OneAtATime true", "", "about jobs"),
                ('ExemptSlot "a, b"', "", "quotes"), ("ExemptOwner 5", "", "quotes")):
            with self.subTest(line=line):
                actions = action("a", 'On "always"', TRUE, line) + others
                status, said = Collectd(config(ALWAYS + EXCEEDED, actions)).check()
                self.assertNotEqual(status, 0, said)
                self.assertRegex(said, f"notify_slotmem: option {line.split()[0]}.*{word}")

    def test_any_script_for_the_node_gets_its_actions_exemptions(self):
        recorder = Recorder()
        self.start(config(ALWAYS, 'ExemptOwner "root"\n' + action(
            "a", 'On "always"', recorder.exec, 'ExemptOwner "ops*"', 'ExemptSlot "slot2"')))
        facts = recorder.wait()
        self.assertEqual((facts["SLOTMEM_EXEMPT_OWNERS"], facts["SLOTMEM_EXEMPT_SLOTS"]),
                         ("ops* root", "slot2"))

    def test_a_pause_outlasts_a_restart_and_resume_lets_the_action_run(self):
        for wrong in "soon", "0", "50%", "400d":
            self.assertEqual(run("slotmem", "pause", wrong, check=False).returncode, 2)
        run("slotmem", "pause")
        for command in "pause", "resume":
            self.assertIn("needs root", run("slotmem", command, user="alice", check=False).stderr)
        recorder = Recorder()
        collectd = self.start(config(ALWAYS, action("note", 'On "always"', recorder.exec)))
        collectd.wait_line(r'action "note" .*: put off \(slotmem is paused\)$')
        collectd.restart()
        collectd.wait_samples(4)
        self.assertEqual((recorder.runs(), history()["paused"]), ([], True))
        self.assertIn("Paused until slotmem resume.", run("slotmem", "history").stdout)
        run("slotmem", "resume")
        collectd.wait_line('action "note" .*: done$')
        self.assertEqual(outcomes(), [("pause", "done"), ("note", "put off"), ("resume", "done"),
                                      ("note", "done")])

    def test_a_timed_pause_ends_and_actions_repeat_and_escalate(self):
        began = time.time()
        run("slotmem", "pause", "2s")
        collectd = self.start(config(
            ALWAYS, action("drain", 'On "always"', TRUE, 'After "reap" "3s"')
            + action("reap", 'On "always"', TRUE, "Repeat 0.5"), dry_run=True))
        collectd.wait_line('action "drain" .*: dry run$')
        wait_for(lambda: outcomes().count(("reap", "dry run")) > 1, "a repeat")
        first = {each["action"]: each["time"] for each in reversed(history()["decisions"])
                 if each["outcome"] == "dry run"}
        self.assertGreaterEqual(first["reap"], int(began) + 2)
        self.assertGreaterEqual(first["drain"], first["reap"] + 2)

    def test_the_journal_is_bounded_and_outlives_a_crash(self):
        JOURNAL.parent.mkdir()
        old = json.dumps({"format": 1, "action": "old\x1b[2J", "reason": "x" * (1 << 20)})
        JOURNAL.with_suffix(".jsonl.1").write_text('{"format": 1, "action": "oldest"}\n')
        JOURNAL.write_text(f"{old}\n" * 4 + '{"format": 1, "act')
        slow = script('touch "$0.began"; until [[ -e $0.go ]]; do sleep 0.1; done')
        collectd = self.start(config(ALWAYS, action("slow", 'On "always"', f'Exec "{slow}"')))
        wait_for(slow.with_suffix(".began").exists, "the script")
        collectd.kill()
        slow.with_suffix(".go").touch()
        collectd.start().wait_line(r'action "slow" .*: failed \(collectd stopped while .*\)$')
        shown = run("slotmem", "history")
        self.assertIn("passed over 1 damaged", shown.stderr)
        self.assertNotRegex(shown.stdout, "oldest|\x1b")
        self.assertRegex(shown.stdout, r"slow for the node: failed .*\n +because: node_bytes-total"
                                       r".*\n +measured: node total .*, node available ")
        self.assertEqual(len(JOURNAL.read_text().splitlines()), 1)


class OnJobs(PoolCase):
    DROP_IN = "copy"  # A later file can replace what a copy sets.

    def test_drain_does_nothing_unless_it_knows_that_the_jobs_will_stay(self):
        job = self.running("touch 10")
        flaky = script('[[ $* != *MaxJobRetirementTime* ]] && exec /usr/bin/condor_status "$@"')
        flaky.rename(flaky.with_name("condor_status"))
        path = f"{flaky.parent}:{os.environ['PATH']}"
        self.assertEqual(run(DRAIN, check=False, env={**os.environ, "PATH": path}).returncode, 75)

        (CONFIG_DIR / "60-site.conf").write_text("STARTD_ATTRS = Site\nSite = true\n")
        self.addCleanup((CONFIG_DIR / "60-site.conf").unlink)
        run("condor_reconfig", "-startd")
        wait_for(lambda: all(ad.get("Site") for ad in self.pool.slot_ads()), "the new config")
        self.assertEqual(run(DRAIN, check=False).returncode, 77)
        self.assertIsNone(self.pool.drain_reason())
        self.assert_untouched(job)

    def test_an_exempt_owner_stays_and_a_rerun_waits_out_its_cooldown(self):
        exempt = self.running("touch 150", owner="bob")
        job = self.running("touch 160")
        collectd = self.start(config(EXCEEDED, 'ExemptOwner "root" "b*"\n' + action(
            "vacate", 'On "exceeded"', f'Exec "{VACATE}"', 'Cooldown "1h"')))
        collectd.wait_line(f'"vacate" for job {job.id} .*: done$')
        collectd.kill()
        collectd.start()
        collectd.wait_line(rf'"vacate" for job {job.id} .*: put off \(within the cooldown of ')
        self.assert_untouched(exempt)
        self.assertEqual(job.events().count("evicted"), 1)
        decisions = {(each["owner"], each["outcome"]): each for each in history()["decisions"]}
        self.assertEqual(decisions["bob", "refused"]["why"], "the owner is exempt")
        evidence = decisions["alice", "done"]["evidence"]
        self.assert_mib(evidence["slot_bytes-used"], 160)
        self.assertEqual(evidence["slot_bytes-allocated"], 128 * MIB)
