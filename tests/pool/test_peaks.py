"""Peaks between samples, and memory that no process's RSS shows, with no cgroup."""

import json

from lib import slotmem
from lib.system import MIB, read, run, wait_for
from pool.case import stopped
from pool.sharedcase import INTERVAL, SharedCase

HTCONDOR = "23"


def huge_faults():
    return int(dict(map(str.split, read("/proc/vmstat").splitlines())).get("thp_fault_alloc", 0))


class Peaks(SharedCase):
    def stage(self):
        self.start(interval=INTERVAL)
        self.huge_before = huge_faults()
        submit = self.pool.submit
        self.spike = submit(
            "touch 20 report @ready wait @go spike 400 0 report @done wait @end", 512)
        self.mapped = submit(
            "touch 20 report @ready wait @go scan file 200 report @done wait @end", 512)
        self.memfd = submit("child memfd-only 200 fork 2 report @ready wait @go -- hold", 256)
        self.locked = submit("touch 20 cache other 100 lock file 6 report @ready hold")
        self.crowd = submit("report @ready wait @go memfd 200 fork 200 read report @done hold", 512)
        self.wasteful = submit("touch 56 report @ready hold", 256, "bob")
        self.ready(self.spike, self.mapped, self.memfd, self.locked, self.crowd, self.wasteful)

    def test_a_spike_between_samples_is_the_peak_and_a_mapped_file_is_not(self):
        collectd, spike, mapped = self.collectd, self.spike, self.mapped
        for job in spike, mapped:
            self.wait_identified(job)
            self.wait_used(job, 20)
        with stopped(collectd.process.pid):
            for job in spike, mapped:
                job.mailbox.send("go")
                job.mailbox.wait("done")
        self.wait_mib(f"{spike.slot()}/slot_bytes-peak", 420)
        collectd.wait_samples(2)
        self.assert_mib(self.highest(f"{spike.slot()}/slot_bytes-used"), 20)
        self.assert_mib(self.highest(f"{mapped.slot()}/slot_bytes-peak"), 20)

        for job in spike, mapped:
            job.mailbox.send("end")
        for job in spike, mapped:
            wait_for(lambda: f'"job":"{job.id}"' in read(slotmem.JOURNAL), "the journal")
        advice = {f"{group['cluster']}.0": group["request_memory_mib"] for group in
                  json.loads(run("slotmem", "report", "--json").stdout)["groups"]}
        self.assertEqual(advice[spike.id], 512)
        # The kernel counts huge pages only for the whole machine, so any may have been this job's.
        self.assertLessEqual(advice[mapped.id], 64 + 3 * (huge_faults() - self.huge_before))

    def test_a_memfd_that_nothing_maps_counts_once_while_it_is_open(self):
        job = self.memfd
        job.mailbox.wait(count=3)
        slot = self.wait_identified(job)
        self.wait_used(job, 200)
        self.wait_mib(f"{slot}/slot_bytes-shared", 200)
        job.mailbox.send("go")
        self.wait_used(job, 0)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 200)

    def test_a_locked_file_counts_and_an_unlocked_one_does_not(self):
        slot = self.wait_identified(self.locked)
        self.collectd.wait_value(f"{slot}/slot_bytes-used", 26.5 * MIB, MIB)

    def test_hundreds_of_processes_on_one_mapping_count_it_once_with_their_page_tables(self):
        job = self.crowd
        self.addCleanup(job.remove)
        slot = self.wait_identified(job)
        job.mailbox.send("go")
        job.mailbox.wait("done", 201)
        tables = sum(int(read(f"/proc/{report.pid}/status").partition("VmPTE:")[2].split()[0])
                     for report in job.mailbox.reports("done")) / 1024
        self.wait_mib(f"{slot}/slot_bytes-kernel", tables)
        self.wait_mib(f"{slot}/slot_bytes-shared", 200)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-shared"), 200)

    def test_an_owners_waste_grows_by_what_is_allocated_and_not_used(self):
        collectd, job = self.collectd, self.wasteful
        self.wait_identified(job)
        self.wait_used(job, 56)
        collectd.wait_samples(2)
        name = "node/owner_wasted_byte_seconds-bob"
        began, first = collectd.history(name)[-1]
        wait_for(lambda: collectd.history(name)[-1][0] > began + 2, "two seconds of samples")
        ended, last = collectd.history(name)[-1]
        self.assertAlmostEqual((last - first) / (ended - began) / MIB, 200, delta=40)

        job.remove()
        wait_for(lambda: f'"job":"{job.id}"' in read(slotmem.JOURNAL), "the journal")
        collectd.wait_samples(3)
        counts = self.known(name)
        self.assertEqual((counts, counts[-2]), (sorted(counts), counts[-1]))
