"""Peaks between samples, all that a cgroup holds, and jobs that are short of memory."""

import json
import os
import signal
from contextlib import contextmanager

from lib.collectd import Collectd
from lib.slotmem import config, status, tolerance
from lib.system import MIB, run, wait_for

from .node import NodeTest, cgroup_of, journal_line

CGROUPS = ["v2"]


class PeakTest(NodeTest):
    def assert_mib(self, size, mib):
        self.assertAlmostEqual(size, mib * MIB, delta=tolerance(mib * MIB))

    @contextmanager
    def unsampled(self):
        self.collectd.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.collectd.process.send_signal(signal.SIGCONT)

    def advice(self, job):
        return json.loads(run("slotmem", "report", "--json", "--job", job.id).stdout)["groups"][0]


class Peaks(PeakTest):
    def test_a_spike_is_the_peak_and_page_cache_is_not(self):
        self.pool.allow_locking()
        self.start_collectd()
        steps = "report @ready wait @go {} report @done wait @end"
        child = self.pool.submit("touch 20 " + steps.format("child spike 120 0 --"), 256)
        files = self.pool.submit(
            "touch 20 report @ready wait @go write gone 60 remove gone write kept 200 "
            "stream kept 1 report @done wait @again child spike 60 0 -- report @spiked hold", 128)
        held = self.pool.submit(steps.format("sockets 30 pipes 10 lock file 30"), 128)
        for job, mib in (child, 20), (files, 20), (held, 0):
            self.expect_slot(self.ready(job), used=mib)
        with self.unsampled():
            for job in child, files, held:
                job.mailbox.send("go")
            for job in child, files, held:
                job.mailbox.wait("done")
        self.expect_slot(child, used=20, peak=140)
        self.expect_slot(held, used=70, kernel=40, cache=0)
        self.collectd.wait_samples(2)
        self.assert_mib(max(self.known(f"{files.at}/slot_bytes-peak")), 20)
        self.assertEqual([slot["starved"] for slot in status()["slots"]], [False] * 3)

        with self.unsampled():
            files.mailbox.send("again")
            files.mailbox.wait("spiked")
        self.expect_slot(files, used=20, peak=80)


class StarvedAndShortJobs(PeakTest):
    LONG = True

    def test_a_starved_job_and_one_that_lost_a_child_are_never_advised_less(self):
        self.start_collectd()
        starved = self.pool.submit("touch 92 report @ready write file 100 stream file 100000", 128)
        bereft = self.pool.submit("report @ready wait @go child touch 200 -- wait @end", 128)
        self.expect_slot(self.ready(bereft), limit=128)
        (cgroup_of(bereft.pid) / "memory.oom.group").write_text("0")
        bereft.mailbox.send("go")
        self.expect_slot(bereft, peak=128, used=0)
        self.ready(starved)
        wait_for(lambda: {(slot["job"], slot["starved"], slot["oom_killed"])
                          for slot in status("alice")["slots"]}
                 == {(starved.id, True, False), (bereft.id, False, True)}, "both findings", every=1)
        table = run("slotmem", "status", user="alice").stdout
        self.assertRegex(table, rf"{starved.at} .* starved\n")
        self.assertRegex(table, rf"{bereft.at} .* OOM kill\n")
        self.assertRegex(run("slotmem", "explain", starved.id).stdout, r"Starved +It has stalled")
        self.assertRegex(run("slotmem", "explain", bereft.id).stdout, r"OOM kill +.* at its limit")

        os.kill(starved.pid, signal.SIGTERM)
        bereft.mailbox.send("end")
        self.assertEqual([journal_line(job)["oom_killed"] for job in (starved, bereft)],
                         [False, True])
        self.assertEqual([(group["starved_jobs"], group["oom_jobs"], group["request_memory_mib"])
                          for group in map(self.advice, (starved, bereft))],
                         [(1, 0, 128), (0, 1, 192)])
        self.assertRegex(run("slotmem", "report").stdout, r"(?s)starved.*OOM killer")

    def test_jobs_shorter_than_an_interval_have_their_peaks(self):
        self.start_collectd()
        self.expect("node/node_bytes-unallocated", 4096)
        self.collectd.stop()
        self.collectd = Collectd(config(), interval=15).start()
        wait_for(self.collectd.samples, "the first sample")
        short = {mib: self.pool.submit(f"spike {mib} 0", 128) for mib in (20, 40, 60)}
        killed = self.pool.submit("touch 200", 128)

        line = journal_line(killed)
        self.assertEqual((line["peak_at_limit"], line["ended"]), (True, "oom"))
        self.assert_mib(line["peak_bytes"], 128)
        exact = 0
        for mib, job in short.items():
            line = journal_line(job)
            self.assertLess(line["peak_bytes"] or 0, (mib + 4) * MIB)
            exact += (line["peak_bytes"] or 0) > (mib - 4) * MIB
        # On a starved machine, HTCondor can remove a cgroup before slotmem gets the CPU.
        self.assertGreater(exact, 0)
