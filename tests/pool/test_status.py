"""What `slotmem status` says of pauses, the gate, drains and actions, and its flags."""

import json
import os
import pty
import select
import subprocess
import time

from lib import slotmem
from lib.system import DEADLINE, pids, run, wait_for
from pool.case import ALWAYS, NodeCase, Recorder, stopped
from pool.gatecase import GateCase

HTCONDOR = "25"


class Shows:
    def assert_shows(self, line, users=(None, "alice"), **keys):
        for user in users:
            status = slotmem.status(user)
            self.assertEqual({key: status[key] for key in keys}, keys, user)
            self.assertRegex(run("slotmem", "status", user=user).stdout, f"(?m)^{line}$")


class NoPool(Shows, NodeCase):
    def test_the_mode_is_that_of_the_collectd_that_runs(self):
        self.assert_shows("Mode +unknown", actions=None)
        action = slotmem.action("note", 'On "always"', Recorder().exec)
        for config, mode, line in (
                (slotmem.config(ALWAYS, action), "live", "live"),
                (slotmem.config(ALWAYS, action, dry_run=True), "dry run", "dry run"),
                (slotmem.config(), "none", "no actions")):
            collectd = self.start(config)
            wait_for(lambda: slotmem.status()["actions"] == mode, mode)
            self.assert_shows(f"Mode +{line}", actions=mode)
            collectd.stop()
            self.assert_shows("Mode +unknown", actions=None)

    def test_a_pause_is_shown_with_its_end(self):
        self.assertNotRegex(run("slotmem", "status").stdout, "Paused|Gate|Drain")
        for words in ["1h30m"], ["1h 30m"], ["1h", "30m"], ["90", "minutes"]:
            before = time.time()
            run("slotmem", "pause", *words)
            self.assertTrue(before <= slotmem.status()["paused_until"] - 5400 <= time.time() + 1)
        self.assert_shows(r"Paused until \d{4}-.*", paused=True)
        run("slotmem", "pause")
        self.assert_shows("Paused until slotmem resume", paused=True, paused_until=None)
        run("slotmem", "resume")
        self.assertIs(slotmem.status("alice")["paused"], False)

    def test_what_a_user_may_not_read_is_unknown(self):
        self.start()
        run("slotmem", "pause")
        run("slotmem", "gate", "close", "new", "DIMMs")
        self.assert_shows("Gate +closed: new DIMMs", gate="closed", gate_reason="new DIMMs")
        for directory in slotmem.RUNTIME, slotmem.JOURNAL.parent:
            directory.chmod(0o700)
        self.assert_shows("Paused unknown\nGate +unknown", ["alice"], paused=None, gate=None)

    def watch(self, *flags, **options):
        process = subprocess.Popen(["slotmem", "status", "--watch", *flags], **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_watch_prints_a_document_a_line_and_ends_with_its_reader(self):
        process = self.watch("--json", stdout=subprocess.PIPE)

        def paused():
            self.assertTrue(select.select([process.stdout], [], [], DEADLINE)[0])
            return json.loads(process.stdout.readline())["paused"]
        self.assertFalse(paused())
        run("slotmem", "pause")
        wait_for(paused, "the pause to show")
        process.stdout.close()
        process.wait(DEADLINE)

    def test_watch_redraws_a_terminal(self):
        run("mount", "--mkdir", "-t", "devpts", "-o", "newinstance", "devpts", "/dev/pts")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.watch(stdout=terminal, env={**os.environ, "TERM": "xterm"})
        text = b""
        for _ in range(100):
            self.assertTrue(select.select([screen], [], [], DEADLINE)[0])
            text += os.read(screen, 4096)
            if text.count(b"\x1b[H\x1b[JNode") >= 2:
                return
        self.fail(text)


class WithPool(Shows, GateCase):
    def test_a_drain_is_shown_with_its_author_and_reason(self):
        self.start()
        self.assertEqual(slotmem.status("alice")["drain"], "none")
        run("condor_drain", "-reason", "kernel update", self.pool.startd_address())
        self.assert_shows("Drain +by someone else: kernel update", drain="other",
                          drain_reason="kernel update")
        self.clear()
        run(slotmem.DRAIN, env={**os.environ, "SLOTMEM_REASON": "short of memory"})
        self.assert_shows("Drain +by slotmem: .*short of memory.*", drain="slotmem")
        with stopped(pids("-o", "-x", "condor_startd")[0]):
            self.assert_shows("Drain +unknown", ["alice"], drain=None, drain_reason=None)


class WithJobs(Shows, GateCase):
    LONG = True

    def test_owner_keeps_that_owners_jobs_and_leftovers(self):
        self.start()
        self.leave(20, "bob")
        mine, other = self.running("touch 1"), self.running("touch 1", owner="bob")
        for job in mine, other:
            self.wait_identified(job)
        self.collectd.wait_samples(2)
        alice = mine.slot_ad()["RemoteUser"]
        for user in None, "bob":
            for owner, jobs in (("alice", [mine.id]), (alice, [mine.id]), ("alic", []),
                                ("ali*", [mine.id]), ("alice2", []),
                                ("alice@elsewhere.org", [])):
                done = run("slotmem", "status", "--json", f"--owner={owner}", user=user)
                self.assertEqual([slot["job"] for slot in json.loads(done.stdout)["slots"]], jobs)
        text = run("slotmem", "status", "--owner", "alice").stdout
        self.assertEqual(("alice" in text, "bob" in text), (True, False), text)
        self.assertRegex(run("slotmem", "status", "--owner", "bob").stdout, "(?s)Leftovers.*bob")
        self.assertIn("No job of that owner", run("slotmem", "status", "--owner", "eve").stdout)
