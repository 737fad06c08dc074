"""A slot's totals come from its cgroup."""

import os
import signal

from lib.slotmem import status
from lib.system import MIB, read, wait_for

from .node import (CGROUP, DAY, EXCEEDED, NO_CGROUP, NO_LIMIT, NodeTest, cgroup_of,
                   reserve_huge_pages, starter_of, swap)

CGROUPS = ["v2", "v1"]


class Totals(NodeTest):
    def test_used_limit_peak_and_shared(self):
        self.start_collectd()
        steps = "report @ready hold"
        plain = self.pool.submit(f"touch 150 report @high wait @go free touch 40 {steps}", 200)
        forks = self.pool.submit(f"touch 100 fork 7 {steps}", 128)
        sysv = self.pool.submit(f"touch 10 sysv 200 fork 3 read {steps}", 256)
        shm = self.pool.submit(f"tmpfs /dev/shm/unmapped 300 {steps}", 384)

        self.expect_slot(self.ready(plain, name="high"), used=150, shared=0, swap=0)
        plain.mailbox.send("go")
        self.expect_slot(plain, used=40, peak=150)
        self.expect_slot(self.ready(forks, 8), used=100, shared=0)
        self.expect_slot(self.ready(sysv, 4), used=210, shared=200, cache=0)
        self.expect_slot(self.ready(shm), used=300, shared=300, cache=0)
        self.expect("node/node_bytes-jobs_used", 650)
        for job, mib in (plain, 256), (forks, 128), (shm, 384):
            self.expect_slot(job, allocated=mib)
            self.assertEqual(self.known(f"{job.at}/slot_bytes-limit")[-1], mib * MIB)
        self.collectd.wait_value(f"{forks.at}/slot_seconds-to_limit", DAY)
        if CGROUP == "v2":
            self.collectd.wait_value(f"{forks.at}/slot_ratio-stall", 0, 0.01)
        else:
            self.assertIsNone(self.collectd.value(f"{forks.at}/slot_ratio-stall"))

        series = [name for name in self.collectd.names_ever()
                  if name.startswith(f"{forks.at}/") and not name.endswith("-memload")]
        self.assertEqual(len(series), 22 if CGROUP == "v2" else 21, f"see values.md: {series}")
        slot, = (slot for slot in status()["slots"] if slot["job"] == shm.id)
        self.assertIn(cgroup_of(shm.pid).name, slot["cgroup"])
        self.assertEqual(slot["limit_bytes"], 384 * MIB)
        self.assertAlmostEqual(slot["used_bytes"], 300 * MIB, delta=6 * MIB)
        self.assertEqual(sum(program["used_bytes"] for program in slot["programs"]),
                         slot["used_bytes"])
        self.assertEqual(max(self.known("node/node_bytes-leftover")), 0)


class UnusualJobs(NodeTest):
    LONG = True

    def test_no_limit_huge_pages_and_inner_cgroups(self):
        self.configure(NO_LIMIT)
        reserve_huge_pages(128)
        self.addCleanup(reserve_huge_pages, 0)
        self.start_collectd(EXCEEDED)
        over = self.pool.submit("report @ready wait @go touch 300 hold", 128)
        cache = self.pool.submit("touch 20 cache file 256 report @ready hold", 128)
        huge = self.pool.submit("touch 10 hugetlb 64 fork 1 read report @ready hold", 128)

        self.move_to_inner_cgroup(self.ready(over).pid)
        over.mailbox.send("go")
        self.expect_slot(over, used=300, exceeded=172)
        wait_for(lambda: self.notes("alert", over, "FAILURE"), "the alert")
        self.assertIsNone(self.collectd.value(f"{over.at}/slot_bytes-limit"))
        self.assertIsNone(self.collectd.value(f"{over.at}/slot_seconds-to_limit"))
        self.expect_slot(self.ready(cache), used=20, cache=256, exceeded=0)
        self.expect_slot(self.ready(huge, 2), used=74)
        self.assertEqual(self.notes("alert", cache), [])
        self.assertEqual(self.collectd.lines("cannot fire"), [])

        self.configure(NO_CGROUP)
        bare = self.ready(self.pool.submit("touch 10 hugetlb 48 fork 1 read report @ready hold"), 2)
        self.assertNotIn("htcondor", read(f"/proc/{bare.pid}/cgroup"))
        self.expect_slot(bare, used=58)
        self.assertIsNone(self.collectd.value(f"{bare.at}/slot_bytes-cache"))

    def test_a_process_outside_the_cgroup_is_measured_and_then_leftover(self):
        self.start_collectd()
        job = self.ready(self.pool.submit("detach report @child wait @go touch 150 hold -- "
                                          "touch 20 report @ready wait @end", 128))
        child = job.mailbox.wait("child").pid
        self.addCleanup(os.kill, child, signal.SIGKILL)
        # Where it would be, had the job forked before the starter moved it.
        (cgroup_of(starter_of(job.pid)) / "cgroup.procs").write_text(str(child))
        job.mailbox.send("go")
        self.expect_slot(job, used=170, exceeded=42, limit=128)
        self.end(job)
        self.expect("node/node_bytes-leftover", 150)

    def move_to_inner_cgroup(self, pid):
        inner = cgroup_of(pid) / "inner"
        inner.mkdir()
        (inner / "cgroup.procs").write_text(str(pid))

    def test_swap_does_not_clear_an_offender(self):
        self.enterContext(swap(512))
        self.start_collectd(EXCEEDED)
        thrash = "read " * 200
        job = self.ready(self.pool.submit(f"touch 200 report @ready wait @go {thrash} hold", 128))
        self.addCleanup(self.clear)

        def settled():
            used, swapped = (self.collectd.cached(f"{job.at}/slot_bytes-{name}")
                             for name in ("used", "swap"))
            self.assertNotIn(None, (used, swapped))
            self.assertLessEqual(used, 128 * MIB)
            self.assertAlmostEqual(used + swapped, 200 * MIB, delta=4 * MIB)
            return True
        wait_for(settled, "used and swap to add up")
        self.expect_slot(job, exceeded=72)
        self.expect("node/node_bytes-swap_total", 512)
        wait_for(lambda: self.notes("alert", job, "FAILURE"), "the alert")
        self.assertEqual(self.collectd.lines("cannot fire"), [])

        job.mailbox.send("go")
        if CGROUP == "v2":
            wait_for(lambda: max(self.known(f"{job.at}/slot_ratio-stall")) > 0.05, "a stall")
        wait_for(lambda: max(self.known("node/node_ratio-stall")) > 0.02, "a stall of the node")
        # A page that was read back is in RAM and in swap at once, and counts once.
        self.collectd.wait_samples(3)
        self.assertLess(max(self.known(f"{job.at}/slot_bytes-exceeded")), 80 * MIB)
        self.assertEqual(self.notes("alert", job, "OKAY"), [])
