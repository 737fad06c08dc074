"""Finding slots, and their sizes and jobs."""

import time

from lib import slotmem
from lib.system import MIB, pids, run, wait_for
from pool.case import EXCEEDED, PoolCase, stopped


class DynamicSlots(PoolCase):
    CONFIG = "MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(RequestMemory, {128, 896})"

    def test_an_offender_is_measured_within_two_intervals(self):
        collectd = self.start(interval=6)
        job = self.running("touch 300")
        ready = time.time() - (time.monotonic() - job.mailbox.wait().seconds)
        slot = job.slot()

        def second_sample(name):
            history = collectd.history(f"{slot}/{name}")
            times = [at for at, _ in collectd.history("node/node_bytes-total") if at > ready + 0.1]
            return times[1:] and [value for at, value in history if at == times[1]]

        collectd.wait_samples(3)
        self.assertEqual(second_sample("slot_bytes-requested"), [100 * MIB])
        self.assertEqual(second_sample("slot_bytes-allocated"), [128 * MIB])
        self.assert_mib(second_sample("slot_bytes-used")[0], 300)
        self.assert_mib(second_sample("slot_bytes-exceeded")[0], 172)
        self.assertAlmostEqual(second_sample("slot_ratio-used")[0], 300 / 128, delta=0.05)

    def test_a_pipeline_shows_its_rounding_and_both_programs(self):
        collectd = self.start()
        job = self.pool.submit_script("memload name reader touch 20 report @ready hold |"
                                      "memload name solver touch 500 report @ready hold", 750)
        job.mailbox.wait(count=2)
        slot = self.wait_identified(job)
        collectd.wait_value(f"{slot}/slot_bytes-requested", 750 * MIB)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 896 * MIB)
        self.wait_used(job, 520)
        self.wait_mib(f"{slot}/process_bytes-reader", 20)
        self.wait_mib(f"{slot}/process_bytes-solver", 500)
        collectd.wait_value(f"{slot}/slot_processes-live", 3)
        self.assertEqual(self.highest(f"{slot}/slot_bytes-exceeded"), 0)

    def test_owners_and_the_node_sum_their_slots(self):
        collectd = self.start()
        jobs = [self.pool.submit(f"touch {mib} report @ready hold", owner=owner)
                for owner, mib in (("alice", 20), ("alice", 40), ("bob", 160))]
        for job in jobs:
            job.mailbox.wait()
            collectd.wait_value(f"{self.wait_identified(job)}/slot_owner-{job.owner}", 1)
        collectd.wait_value("node/owner_requested_bytes-alice", 200 * MIB)
        collectd.wait_value("node/owner_allocated_bytes-alice", 256 * MIB)
        self.wait_mib("node/owner_used_bytes-alice", 60)
        self.wait_mib("node/owner_used_bytes-bob", 160)
        self.wait_mib("node/node_bytes-jobs_used", 220)
        self.wait_mib("node/node_bytes-exceeded", 32)
        collectd.wait_value("node/node_bytes-allocated", 384 * MIB)
        collectd.wait_value("node/node_bytes-unallocated", (4096 - 384) * MIB)
        collectd.wait_value("node/node_slots-running", 3)
        collectd.wait_value("node/node_slots-exceeded", 1)
        self.assertEqual(self.complaints(), [])

    def test_a_reused_slot_name_starts_afresh(self):
        collectd = self.start()
        first = self.running("touch 90")
        slot = self.wait_identified(first)
        self.wait_mib(f"{slot}/slot_bytes-peak", 90)
        self.pool.clear()
        second = self.running("touch 20", owner="bob")
        self.assertEqual(self.wait_identified(second), slot)
        self.wait_mib(f"{slot}/slot_bytes-peak", 20)
        collectd.wait_value(f"{slot}/slot_owner-bob", 1)
        collectd.wait_samples(3)
        self.assertEqual(self.known(f"{slot}/slot_owner-alice")[-2:], [1, 0])

    def test_a_hung_startd_never_blocks_a_sample(self):
        job = self.running("touch 20 report @ready wait @go touch 180")
        slot = job.slot()
        with stopped(pids("-x", "condor_startd")[0]):
            collectd = self.start(slotmem.config(EXCEEDED))
            self.wait_mib(f"{slot}/slot_bytes-used", 20)
            job.mailbox.send("go")
            self.wait_mib(f"{slot}/slot_bytes-used", 200)
            collectd.wait_samples(10)
            # Any wait for the startd lasts seconds; a sample takes milliseconds.
            self.assertLess(self.highest("node/sample_seconds"), 3)
            self.assertEqual(self.known(f"{slot}/slot_bytes-allocated"), [])
            self.assertEqual(self.known(f"{slot}/slot_ratio-used"), [])
            self.assertEqual(self.alerts("FAILURE"), [])
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 128 * MIB)
        collectd.wait_value("node/startd_up", 1)
        wait_for(lambda: self.alerts("FAILURE"), "the alert, now that the size is known")

    def test_sizes_are_known_with_the_collector_hung(self):
        job = self.running("touch 20")
        slot = job.slot()
        with stopped(pids("-x", "condor_collecto")[0]):
            self.start().wait_value(f"{slot}/slot_bytes-allocated", 128 * MIB)

    def test_a_local_universe_job_is_no_slot(self):
        collectd = self.start()
        self.running("touch 50", extra="universe = local")
        self.wait_used(self.running("touch 20"), 20)
        collectd.wait_samples(3)
        self.assertEqual(self.highest("node/node_slots-running"), 1)
        self.assert_mib(self.highest("node/node_bytes-jobs_used"), 20)

    def test_no_identifier_holds_a_pid_or_a_job_id(self):
        collectd = self.start()
        job = self.running("touch 20")
        slot = self.wait_identified(job)
        collectd.wait_samples(2)
        names = collectd.names_ever()
        self.assertIn(f"{slot}/slot_job-proc", names)
        self.assertEqual([name for name in names
                          if any(map(str.isdigit, name.removeprefix(slot)))], [])


class StaticAndPartitionable(PoolCase):
    CONFIG = """
        MEMORY = 8962
        NUM_CPUS = 6
        SLOT_TYPE_1 = cpus=4, memory=8450
        SLOT_TYPE_1_PARTITIONABLE = true
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_2 = cpus=1, memory=256
        SLOT_TYPE_2_PARTITIONABLE = false
        NUM_SLOTS_TYPE_2 = 2
    """

    def test_three_large_requests_strand_386_mib_beside_a_static_slot(self):
        collectd = self.start()
        collectd.wait_value("node/node_bytes-stranded", 0)
        static = self.pool.submit("touch 30 report @ready hold", owner="bob",
                                  extra='requirements = TARGET.SlotType == "Static"')
        for job in [self.pool.submit("touch 10 report @ready hold", 2650) for _ in range(3)]:
            slot = self.wait_identified(job)
            collectd.wait_value(f"{slot}/slot_bytes-requested", 2650 * MIB)
            collectd.wait_value(f"{slot}/slot_bytes-allocated", 2688 * MIB)
        collectd.wait_value("node/node_bytes-stranded", 386 * MIB)
        slot = self.wait_identified(static)
        self.assertIn(slot, ("slot2", "slot3"))
        collectd.wait_value(f"{slot}/slot_bytes-requested", 100 * MIB)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 256 * MIB)
        self.wait_used(static, 30)
        collectd.wait_value("node/node_slots-running", 4)
        run("condor_rm", "alice")
        collectd.wait_value("node/node_bytes-stranded", 0)

    def test_memory_with_no_free_core_is_stranded(self):
        collectd = self.start()
        self.running("touch 10", extra="request_cpus = 4")
        collectd.wait_value("node/node_bytes-stranded", (8450 - 128) * MIB)

    def test_smallest_request_sets_what_is_stranded(self):
        self.running("touch 10", 4096)
        collectd = self.start(slotmem.plugin("slotmem", 'SmallestRequest "5G"'))
        collectd.wait_value("node/node_bytes-stranded", (8450 - 4096) * MIB)
