"""Peaks between samples, and memory that no process's RSS shows, with no cgroup."""

import json

from lib import slotmem
from lib.system import MIB, read, run, wait_for
from pool.case import PoolCase, stopped

HTCONDOR = "23"


def huge_faults():
    return int(dict(map(str.split, read("/proc/vmstat").splitlines())).get("thp_fault_alloc", 0))


class Peaks(PoolCase):
    def test_a_spike_between_samples_is_the_peak_and_a_mapped_file_is_not(self):
        collectd = self.start()
        huge_before = huge_faults()
        spike = self.pool.submit(
            "touch 20 report @ready wait @go spike 400 0 report @done wait @end", 512)
        mapped = self.pool.submit(
            "touch 20 report @ready wait @go scan file 200 report @done wait @end", 512)
        for job in spike, mapped:
            job.mailbox.wait()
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
        wait_for(lambda: read(slotmem.JOURNAL).count("\n") == 2, "both jobs in the journal")
        advice = {f"{group['cluster']}.0": group["request_memory_mib"] for group in
                  json.loads(run("slotmem", "report", "--json").stdout)["groups"]}
        self.assertEqual(advice[spike.id], 512)
        # The kernel counts huge pages only for the whole machine, so any may have been this job's.
        self.assertLessEqual(advice[mapped.id], 64 + 3 * (huge_faults() - huge_before))

    def test_a_memfd_that_nothing_maps_counts_once_while_it_is_open(self):
        self.start()
        job = self.pool.submit("child memfd-only 200 fork 2 report @open wait @go -- hold", 256)
        job.mailbox.wait("open", 3)
        slot = self.wait_identified(job)
        self.wait_used(job, 200)
        self.wait_mib(f"{slot}/slot_bytes-shared", 200)
        job.mailbox.send("go")
        self.wait_used(job, 0)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 200)

    def test_a_locked_file_counts_and_an_unlocked_one_does_not(self):
        self.start()
        job = self.running("touch 20 cache other 100 lock file 6")
        slot = self.wait_identified(job)
        self.collectd.wait_value(f"{slot}/slot_bytes-used", 26.5 * MIB, MIB)

    def test_hundreds_of_processes_on_one_mapping_count_it_once_with_their_page_tables(self):
        self.start()
        job = self.pool.submit("wait @go memfd 200 fork 200 read report @ready hold", 512)
        slot = self.wait_identified(job)
        job.mailbox.send("go")
        job.mailbox.wait(count=201)
        tables = sum(int(read(f"/proc/{report.pid}/status").partition("VmPTE:")[2].split()[0])
                     for report in job.mailbox.reports()) / 1024
        self.wait_mib(f"{slot}/slot_bytes-kernel", tables)
        self.wait_mib(f"{slot}/slot_bytes-shared", 200)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-shared"), 200)

    def test_an_owners_waste_grows_by_what_is_allocated_and_not_used(self):
        collectd = self.start()
        job = self.running("touch 56", 256)
        self.wait_identified(job)
        self.wait_used(job, 56)
        collectd.wait_samples(2)
        name = "node/owner_wasted_byte_seconds-alice"
        began, first = collectd.history(name)[-1]
        wait_for(lambda: collectd.history(name)[-1][0] > began + 5, "five seconds of samples")
        ended, last = collectd.history(name)[-1]
        self.assertAlmostEqual((last - first) / (ended - began) / MIB, 200, delta=40)

        self.pool.clear()
        collectd.wait_value("node/node_slots-running", 0)
        collectd.wait_samples(3)
        counts = self.known(name)
        self.assertEqual((counts, counts[-2]), (sorted(counts), counts[-1]))
