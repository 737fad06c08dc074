"""Finding slots, and their sizes and jobs."""

import time

from lib import slotmem
from lib.system import MIB, pids, run, wait_for
from pool.case import EXCEEDED, PoolCase, stopped
from pool.sharedcase import INTERVAL, SharedCase


class Promptness(PoolCase):
    """The interval is long enough for a busy startd to answer within it."""

    LONG = True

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


class DynamicSlots(SharedCase):
    CONFIG = "MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(RequestMemory, {128, 896})"

    def stage(self):
        self.pipeline = self.pool.submit_script(
            "memload name reader touch 20 report @ready hold |"
            "memload name solver touch 60 report @ready hold", 750)
        self.small = self.pool.submit("touch 20 report @ready hold")
        self.offender = self.pool.submit("touch 160 report @ready hold", owner="bob")
        local = self.pool.submit("touch 50 report @ready hold", extra="universe = local")
        self.slots = self.ready(self.pipeline, self.small, self.offender)
        self.pipeline.mailbox.wait(count=2)
        local.mailbox.wait()

    def test_a_pipeline_shows_its_rounding_and_both_programs(self):
        collectd = self.start(interval=INTERVAL)
        slot = self.wait_identified(self.pipeline)
        collectd.wait_value(f"{slot}/slot_bytes-requested", 750 * MIB)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 896 * MIB)
        self.wait_mib(f"{slot}/slot_bytes-used", 80)
        self.wait_mib(f"{slot}/process_bytes-reader", 20)
        self.wait_mib(f"{slot}/process_bytes-solver", 60)
        collectd.wait_value(f"{slot}/slot_processes-live", 3)
        collectd.wait_value(f"{slot}/slot_bytes-exceeded", 0)
        self.assertEqual(self.highest(f"{slot}/slot_bytes-exceeded"), 0)

    def test_owners_and_the_node_sum_their_slots_and_a_local_universe_job_is_none(self):
        collectd = self.start(interval=INTERVAL)
        for slot, owner in zip(self.slots, ("alice", "alice", "bob")):
            collectd.wait_value(f"{slot}/slot_owner-{owner}", 1)
        collectd.wait_value("node/owner_requested_bytes-alice", 850 * MIB)
        collectd.wait_value("node/owner_allocated_bytes-alice", 1024 * MIB)
        self.wait_mib("node/owner_used_bytes-alice", 100)
        self.wait_mib("node/owner_used_bytes-bob", 160)
        self.wait_mib("node/node_bytes-jobs_used", 260)
        self.wait_mib("node/node_bytes-exceeded", 32)
        collectd.wait_value("node/node_bytes-allocated", 1152 * MIB)
        collectd.wait_value("node/node_bytes-unallocated", (4096 - 1152) * MIB)
        collectd.wait_value("node/node_slots-exceeded", 1)
        self.assertEqual(self.highest("node/node_slots-running"), 3)
        self.assert_mib(self.highest("node/node_bytes-jobs_used"), 260)
        self.assertEqual(self.complaints(), [])

    def test_a_hung_startd_never_blocks_a_sample(self):
        slot = self.slots[2]
        with stopped(pids("-o", "-x", "condor_startd")[0]):
            collectd = self.start(slotmem.config(EXCEEDED), interval=INTERVAL)
            self.wait_mib(f"{slot}/slot_bytes-used", 160)
            collectd.wait_samples(6)
            # Any wait for the startd lasts seconds; a sample takes milliseconds.
            self.assertLess(self.highest("node/sample_seconds"), 3)
            self.assertEqual(self.known(f"{slot}/slot_bytes-allocated"), [])
            self.assertEqual(self.known(f"{slot}/slot_ratio-used"), [])
            self.assertEqual(self.alerts("FAILURE"), [])
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 128 * MIB)
        collectd.wait_value("node/startd_up", 1)
        wait_for(lambda: self.alerts("FAILURE"), "the alert, now that the size is known")

    def test_sizes_are_known_with_the_collector_hung(self):
        with stopped(pids("-o", "-x", "condor_collecto")[0]):
            collectd = self.start(interval=INTERVAL)
            collectd.wait_value(f"{self.slots[1]}/slot_bytes-allocated", 128 * MIB)

    def test_no_identifier_holds_a_pid_or_a_job_id(self):
        collectd = self.start(interval=INTERVAL)
        slot = self.wait_identified(self.small)
        collectd.wait_samples(2)
        names = collectd.names_ever()
        self.assertIn(f"{slot}/slot_job-proc", names)
        self.assertEqual({name.partition("/")[0] for name in names}, {"node", *self.slots})
        self.assertEqual([name for name in names
                          if any(map(str.isdigit, name.partition("/")[2]))], [])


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
        collectd = self.start(interval=INTERVAL)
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

    def test_smallest_request_sets_what_is_stranded(self):
        collectd = self.start(slotmem.plugin("slotmem", 'SmallestRequest "9G"'), interval=INTERVAL)
        collectd.wait_value("node/node_bytes-stranded", 8450 * MIB)

    def test_a_reused_slot_name_starts_afresh(self):
        collectd = self.start(interval=INTERVAL)
        in_slot2 = "requirements = TARGET.SlotID == 2"
        first = self.running("touch 90", extra=in_slot2)
        self.wait_identified(first)
        self.wait_mib("slot2/slot_bytes-peak", 90)
        first.remove()
        self.wait_identified(self.running("touch 20", owner="bob", extra=in_slot2))
        self.wait_mib("slot2/slot_bytes-peak", 20)
        collectd.wait_value("slot2/slot_owner-bob", 1)
        collectd.wait_samples(2)
        self.assertEqual(self.known("slot2/slot_owner-alice")[-2:], [1, 0])
