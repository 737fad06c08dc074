"""The tests' own helpers fail when they cannot get their answer, and never say "there is none"."""

import runpy
import signal
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from lib.collectd import TYPES, Collectd
from lib.condor import evaluate_in_slot
from lib.system import alive, pids, read, run, wait_for
from pool.case import NodeCase, PoolCase, kill, stopped

HTCONDOR = "23"
UNKNOWN = "node/node_bytes-unallocated"  # where no startd runs


class Helpers(NodeCase):
    def test_files_and_processes(self):
        self.assertRaisesRegex(AssertionError, "cannot read", read, "/no/such")
        self.assertEqual(pids("-x", "no-such"), [])
        for options in ("-U", "no-such-user"), ("-x", "condor_collector"), ("-f", "("):
            self.assertRaisesRegex(AssertionError, "pgrep", pids, *options)
        self.assertRaises(TypeError, alive, None)

    def test_a_collectd_that_never_started_or_has_crashed(self):
        collectd = Collectd()
        self.assertRaisesRegex(AssertionError, "logged nothing", collectd.lines, "[error]")
        collectd.start().wait_samples(1)
        self.addCleanup(collectd.stop)
        self.assertEqual((collectd.value(UNKNOWN), collectd.known(UNKNOWN)), (None, []))
        self.assertEqual(collectd.notifications(), [])
        self.assertRaisesRegex(AssertionError, "refused", collectd.command, "NONSENSE")
        collectd.process.send_signal(signal.SIGKILL)
        collectd.process.wait()
        self.assertRaises(ConnectionError, collectd.value, UNKNOWN)
        self.assertRaisesRegex(AssertionError, "has ended", collectd.known, UNKNOWN)
        self.assertRaisesRegex(AssertionError, "has ended", collectd.notifications)

    def test_a_collectd_that_takes_no_sample(self):
        collectd = Collectd(TYPES).start()
        self.addCleanup(collectd.stop)
        with mock.patch("lib.collectd.wait_for", lambda done, what, _: wait_for(done, what, 1)):
            self.assertRaisesRegex(AssertionError, "more samples", collectd.value, UNKNOWN)
        self.assertRaisesRegex(AssertionError, "no sample", collectd.known, UNKNOWN)
        self.assertRaisesRegex(AssertionError, "no value", collectd.names_ever)


class Counting(unittest.TestCase):
    """tests/run, on what this root's unittest really prints."""

    def count(self, *bodies):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (directory / "sample.py").write_text(
            "import os, unittest\nclass Sample(unittest.TestCase):\n    pass\n" + "".join(
                f"    def test_{number}(self):\n        {body}\n"
                for number, body in enumerate(bodies)))
        done = run("sh", "-c", "python3 -m unittest -v sample 2>&1", cwd=directory, check=False)
        tally = runpy.run_path("/opt/tests/run")["count"](done.stdout, done.returncode, False)
        return tally.passed, tally.skipped, tally.failures

    def test_each_test_counts_once(self):
        twice = "for n in 1, 2:\n            with self.subTest(n): self.fail()"
        counted = self.count("pass", "print('text')", "self.skipTest('why')", "1 / 0", twice)
        self.assertEqual(counted, (2, 1, ["sample.Sample.test_3", "sample.Sample.test_4"]))

    def test_a_crash_a_timeout_and_no_test_are_failures(self):
        self.assertEqual(self.count(), (0, 0, ["ran no test"]))
        for status, failure in ((0, "ended before its report"), (1, "ended with status 1"),
                                (124, "timed out"), (139, "ended with status 139")):
            self.assertEqual(self.count("pass", f"os._exit({status})"), (1, 0, [failure]))


class PoolHelpers(PoolCase):
    def clear(self):
        """The test leaves no daemon to clear up with."""

    def test_a_startd_and_a_schedd_that_are_down(self):
        address = self.pool.startd_address()
        gone, job = (self.pool.submit("hold", extra="requirements = false") for _ in range(2))
        gone.remove()
        wait_for(lambda: not gone.in_queue(), "the job to leave the queue")
        self.assertRaisesRegex(AssertionError, "not in the queue", gone.ad)
        self.assertRaisesRegex(AssertionError, "no slot9", evaluate_in_slot, "slot9", "1", address)
        questions = (self.pool.slot_ads, self.pool.drain_reason, job.ad, job.in_queue,
                     lambda: evaluate_in_slot("slot1", "Memory", address))
        self.assertEqual([bool(ask()) for ask in questions], [True, False, True, True, True])
        with stopped(pids("-x", "condor_master")[0]):
            for pid in pids("-x", "condor_(startd|schedd)"):
                kill(pid)
            for ask in questions:
                self.assertRaises(AssertionError, ask)
