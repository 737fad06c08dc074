"""`used` is RAM that the kernel cannot drop, each page once."""

from lib import slotmem
from lib.slotmem import VACATE, action
from lib.system import MIB, read, stat_fields, wait_for
from pool.case import EXCEEDED, PoolCase, kill

HTCONDOR = "25"


def resident_bytes(pid):
    return int(read(f"/proc/{pid}/statm").split()[1]) * 4096


class Used(PoolCase):
    def setUp(self):
        super().setUp()
        self.start(slotmem.config(EXCEEDED))

    def assert_steady(self, job, mib):
        """Reads that size, and has never read more."""
        slot = self.wait_identified(job)
        self.wait_used(job, mib)
        self.collectd.wait_samples(3)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), mib)

    def test_used_follows_children_that_rewrite_their_copies(self):
        job = self.running("touch 100 fork 7 report @ready wait @go rewrite", 1000, reports=8)
        self.assert_steady(job, 100)
        job.mailbox.send("go")
        job.mailbox.wait(count=16)
        self.assertEqual(max(report.bytes for report in job.mailbox.reports()), 800 * MIB)
        self.assert_steady(job, 800)

    def test_pages_that_are_freed_lazily_make_no_offender_and_clear_one(self):
        job = self.running("touch 40 touch 160 report @ready wait @go lazy-free report @ready "
                           "wait @again touch 50")
        self.collectd.wait_line(f'alert "exceeded" raised for job {job.id} ')
        self.collectd.wait_samples(3)
        job.mailbox.send("go")
        self.collectd.wait_line(f'alert "exceeded" cleared for job {job.id} ')
        job.mailbox.send("again")
        self.wait_used(job, 90)
        self.assertGreater(resident_bytes(job.mailbox.wait().pid), 240 * MIB)
        self.assertEqual(len(self.alerts("FAILURE")), 1)

    def test_used_holds_when_a_sharer_exits(self):
        job = self.pool.submit_script("memload touch 100 fork 1 report @ready hold; sleep 1000")
        job.mailbox.wait(count=2)
        self.assert_steady(job, 100)
        kill(max(report.pid for report in job.mailbox.reports()))
        self.collectd.wait_value(f"{job.slot()}/slot_processes-live", 2)
        self.wait_used(job, 100)

    def test_a_sysv_segment_that_four_attach_counts_once(self):
        job = self.running("sysv 200 fork 3 read", 300, reports=4)
        self.assertGreater(min(resident_bytes(report.pid) for report in job.mailbox.reports()),
                           199 * MIB)
        self.assert_steady(job, 200)
        self.wait_mib(f"{job.slot()}/slot_bytes-shared", 200)

    def test_a_mapped_memfd_counts(self):
        self.assert_steady(self.running("memfd 60 touch 20"), 80)

    def test_a_mapped_file_of_1_gib_is_cache(self):
        job = self.running("touch 10 cache big 1024")
        self.assertGreater(resident_bytes(job.mailbox.wait().pid), 256 * MIB)
        self.assert_steady(job, 10)
        self.assertEqual(self.alerts("FAILURE"), [])

    def test_a_reservation_of_50_gib_is_not_use(self):
        self.assert_steady(self.running("reserve 51200 touch 10"), 10)

    def test_threads_outlive_their_main_thread(self):
        job = self.running("main-exit touch 50")
        wait_for(lambda: stat_fields(job.mailbox.wait().pid)[0] == "Z", "the main thread to end")
        self.assert_steady(job, 50)
        self.collectd.wait_value(f"{job.slot()}/slot_processes-live", 1)
        self.assertEqual(self.highest(f"{job.slot()}/slot_processes-defunct"), 0)

    def test_peak_stays_when_memory_is_freed(self):
        job = self.running("touch 90 report @ready wait @go free touch 10")
        self.wait_used(job, 90)
        job.mailbox.send("go")
        self.wait_used(job, 10)
        self.assert_mib(self.collectd.latest(f"{job.slot()}/slot_bytes-peak"), 90)

    def test_the_five_largest_programs_and_the_rest_sum_to_used(self):
        sizes = {f"prog{mib}": mib for mib in (10, 16, 22, 28, 34, 40, 46)}
        job = self.pool.submit_script("".join(
            f"memload name {name} touch {mib} report @ready hold &\n"
            for name, mib in sizes.items()) + "wait", 300)
        job.mailbox.wait(count=len(sizes))
        slot = job.slot()
        self.wait_used(job, sum(sizes.values()))
        self.collectd.wait_samples(4)
        shown = {name.partition("-")[2]: self.collectd.latest(name)
                 for name in self.collectd.names_ever()
                 if name.startswith(f"{slot}/process_bytes-")}
        self.assertEqual({name for name in shown if shown[name]}, {*list(sizes)[2:], "rest"})
        self.assertAlmostEqual(sum(shown.values()),
                               self.collectd.latest(f"{slot}/slot_bytes-used"), delta=4096)

    def test_a_fast_load_to_three_quarters_of_the_slot_is_never_stopped(self):
        self.collectd.configure(slotmem.config(
            EXCEEDED, action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')))
        self.collectd.restart()
        job = self.running("sleep 2 leak 768 400", 1024)
        self.assert_steady(job, 768)
        self.assert_untouched(job)

    def test_values_that_need_a_cgroup_are_unknown(self):
        job = self.running("touch 10")
        self.assert_steady(job, 10)
        for name in "slot_bytes-limit", "slot_bytes-cache", "slot_seconds-to_limit":
            self.assertEqual(self.known(f"{job.slot()}/{name}"), [], name)
