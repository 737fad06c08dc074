"""The tests' own helpers fail when they cannot get their answer, and never say "there is none"."""

import contextlib
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from harness.tally import Tally
from lib import memory
from lib.collectd import TYPES, Collectd
from lib.condor import Daemons, evaluate_in_slot
from lib.system import MIB, alive, pids, read, run, wait_for
from lib.watch import DaemonDied
from pool.case import NodeCase, PoolCase, kill, stopped

HTCONDOR = "23"
UNKNOWN = "node/node_bytes-unallocated"  # where no startd runs
READER = """
import os
meminfo, seen, reads = os.open("/proc/meminfo", os.O_RDONLY), set(), 0
while len(seen) < 2 or reads < 100000:
    seen.add(os.pread(meminfo, 4096, 0).partition(b"MemAvailable:")[2].split()[0].decode())
    reads += 1
print(*sorted(seen))
"""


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


class Memory(NodeCase):
    def test_the_node_has_what_the_test_sets(self):
        collectd = self.start()
        collectd.wait_value("node/node_bytes-available", memory.AVAILABLE_MIB * MIB)
        memory.stage(600, ram_mib=4096)
        collectd.wait_value("node/node_bytes-total", 4096 * MIB)
        collectd.wait_value("node/node_bytes-available", 600 * MIB)
        memory.stage(600, ram_mib=4096, follow=True)
        self.login("alice", "touch 100")
        self.wait_mib("node/node_bytes-available", 500)

    def test_an_open_descriptor_sees_each_change_and_never_half_of_one(self):
        memory.stage(9)
        reader = subprocess.Popen(["python3", "-c", READER], stdout=subprocess.PIPE, text=True)
        while reader.poll() is None:
            memory.stage(12000)
            memory.stage(9)
        self.assertEqual(reader.stdout.read().split(), [str(12000 * 1024), str(9 * 1024)])


class Counting(unittest.TestCase):
    """What tests/run makes of real runs."""

    def count(self, *bodies, top="", inside="pass", everything="0"):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (directory / "sample.py").write_text(
            f"import os, unittest\n{top}\nclass Sample(unittest.TestCase):\n    {inside}\n"
            + "".join(f"    def test_{number}(self):\n        {body}\n"
                      for number, body in enumerate(bodies)))
        done = run("env", f"SLOTMEM_ALL_TESTS={everything}", "python3", "-m", "harness.results",
                   "sample", cwd=directory, check=False)
        tally = Tally()
        for line in done.stdout.split("\n"):
            tally.take(line)
        tally.close(done.returncode, False)
        return str(tally).split("\n")

    def test_each_test_counts_once(self):
        twice = "for n in 1, 2:\n            with self.subTest(n): self.fail()"
        self.assertEqual(
            self.count("pass", "print('x ... ok', end='')", "self.skipTest('why')", "1 / 0", twice,
                       "self.addCleanup(self.fail)"),
            ["SKIP 1: why", *(f"FAIL sample.Sample.test_{n}" for n in (3, 4, 5)),
             "2 passed, 3 failed, 1 skipped"])

    def test_a_class_that_cannot_be_set_up_is_a_failure(self):
        self.assertEqual(self.count("pass", inside="setUpClass = classmethod(lambda _: 1 / 0)"),
                         ["FAIL setUpClass (sample.Sample)", "0 passed, 1 failed"])

    def test_a_crash_a_timeout_and_no_test_are_failures(self):
        self.assertEqual(self.count(), ["FAIL ran no test", "0 passed, 1 failed"])
        for status, failure in ((0, "ended before its report"), (1, "ended with status 1"),
                                (124, "timed out"), (139, "ended with status 139")):
            self.assertEqual(self.count("pass", f"os._exit({status})"),
                             [f"FAIL {failure}", "1 passed, 1 failed"])

    def test_long_tests_are_left_and_not_passed(self):
        for where in {"top": "LONG = True"}, {"inside": "LONG = True"}:
            self.assertEqual(self.count("pass", "pass", **where),
                             ["2 more are left to `make test-all`", "0 passed, 0 failed"])
            self.assertEqual(self.count("pass", everything="1", **where), ["1 passed, 0 failed"])

    def test_a_log_of_libcheck_that_has_no_end_is_a_failure(self):
        log = "ok 1 - a.c:a.c:one: Passed\nnot ok 2 - a.c:a.c:two: Failed\n"
        for end, more in ("1..2\n", []), ("", ["ended with status 2"]):
            tally = Tally()
            tally.take_tap(log + end)
            tally.close(2, False)
            self.assertEqual((tally.passed, tally.failures), (1, ["a.c:a.c:two: Failed", *more]))


class Deaths(PoolCase):
    """The command `kill` stands for a crash, as the helpers know of every signal from the test."""

    CONFIG = "MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_FACTOR = 1"

    def clear(self):
        """The tests submit no job."""

    def setUp(self):
        super().setUp()
        self.addCleanup(self.pool.wait_ready)
        self.addCleanup(Daemons.start)
        self.addCleanup(Daemons.stop)

    def assert_noticed(self, pid, name):
        run("kill", "-KILL", str(pid))
        self.assertRaisesRegex(DaemonDied, name, wait_for, lambda: False)

    def daemon(self, name):
        return wait_for(lambda: pids("-o", "-f", f"^condor_{name}"), f"the {name}")[0]

    def test_a_daemon_that_dies_ends_the_wait(self):
        self.assert_noticed(self.start().process.pid, "collectd has ended")
        self.assertEqual(self.collectd.stop(), -signal.SIGKILL)
        for name in "negotiator", "schedd", "startd", "collector":
            self.assert_noticed(self.daemon(name), name.upper())
        self.assert_noticed(self.daemon("master"), "condor_master")
        for pid in pids("^condor_"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def test_a_daemon_that_the_test_kills_does_not(self):
        self.start().process.kill()
        startd = self.daemon("startd")
        kill(startd)
        wait_for(lambda: self.daemon("startd") != startd, "the next startd")
        self.collectd.stop()


class Detaching(PoolCase):
    def test_a_detached_process_outlives_its_job_while_other_jobs_start_and_end(self):
        jobs = self.pool.submit("detach report @left hold --", count=48)
        wait_for(lambda: jobs.events().count("Job terminated.") == 48, "the jobs to end")
        self.pool.clear()
        self.assertEqual([alive(left.pid) for left in jobs.mailbox.reports("left")], [True] * 48)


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
