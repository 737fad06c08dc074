"""`used` is RAM that the kernel cannot drop, each page once."""

from lib import slotmem
from lib.system import MIB, read, stat_fields, wait_for
from pool.case import EXCEEDED, kill
from pool.sharedcase import INTERVAL, SharedCase

HTCONDOR = "25"

# Each job's request in MiB, and its steps. Those that take much wait for their test.
JOBS = {
    "forks": (1000, "touch 100 fork 7 report @ready wait @go rewrite report @done"),
    "lazy": (100, "report @ready wait @start touch 40 touch 160 report @done wait @go lazy-free "
                  "wait @again touch 50"),
    "sysv": (300, "sysv 200 fork 3 read report @ready"),
    "memfd": (100, "memfd 60 touch 20 report @ready"),
    "cache": (100, "touch 10 report @ready wait @go cache big 1024 report @done"),
    "reserve": (100, "reserve 51200 touch 10 report @ready"),
    "threads": (100, "main-exit touch 50 report @ready"),
    "freed": (100, "touch 90 report @ready wait @go free touch 10"),
    "load": (1024, "report @ready wait @go leak 768 800 report @done wait @more touch 400"),
}
# The one job that is meant to exceed its slot must outlive that.
OWNERS = {"lazy": "bob"}
VACATE_ALL_BUT_BOB = 'ExemptOwner "bob"\n' + slotmem.action(
    "vacate", 'On "exceeded"', f'Exec "{slotmem.VACATE}"')


def resident_bytes(pid):
    return int(read(f"/proc/{pid}/statm").split()[1]) * 4096


class Used(SharedCase):
    CONFIG = "MEMORY = 8192"

    def stage(self):
        self.start(slotmem.config(EXCEEDED, VACATE_ALL_BUT_BOB), interval=INTERVAL)
        self.jobs = {name: self.pool.submit(f"{steps} hold", memory, OWNERS.get(name, "alice"))
                     for name, (memory, steps) in JOBS.items()}
        self.jobs["sharer"] = self.pool.submit_script(
            "memload touch 100 fork 1 report @ready hold; exec memload hold")
        self.slots = dict(zip(self.jobs, self.ready(*self.jobs.values())))

    def take(self, name):
        """The job is identified, and is removed when this test ends."""
        job, self.slot = self.jobs[name], self.slots[name]
        self.addCleanup(job.remove)
        self.collectd.wait_value(f"{self.slot}/slot_job-cluster", int(job.id.partition(".")[0]))
        return job

    def wait_now(self, mib):
        self.wait_mib(f"{self.slot}/slot_bytes-used", mib)

    def assert_steady(self, mib):
        """The job reads that size, and has never read more."""
        self.wait_now(mib)
        self.collectd.wait_samples(2)
        self.assert_mib(self.highest(f"{self.slot}/slot_bytes-used"), mib)

    def raised(self):
        return [note for note in self.alerts("FAILURE") if note.plugin_instance == self.slot]

    def test_used_follows_children_that_rewrite_their_copies(self):
        job = self.take("forks")
        job.mailbox.wait(count=8)
        self.assert_steady(100)
        job.mailbox.send("go")
        job.mailbox.wait("done", 8)
        self.assertEqual(max(report.bytes for report in job.mailbox.reports("done")), 800 * MIB)
        self.assert_steady(800)

    def test_pages_that_are_freed_lazily_make_no_offender_and_clear_one(self):
        job = self.take("lazy")
        job.mailbox.send("start")
        self.collectd.wait_line(f'alert "exceeded" raised for job {job.id} ')
        self.assert_steady(200)
        job.mailbox.send("go")
        self.collectd.wait_line(f'alert "exceeded" cleared for job {job.id} ')
        self.wait_now(40)
        job.mailbox.send("again")
        self.wait_now(90)
        self.assertGreater(resident_bytes(job.mailbox.wait().pid), 240 * MIB)
        self.assertEqual(len(self.raised()), 1)

    def test_used_holds_when_a_sharer_exits(self):
        job = self.take("sharer")
        job.mailbox.wait(count=2)
        self.assert_steady(100)
        kill(max(report.pid for report in job.mailbox.reports()))
        self.collectd.wait_value(f"{self.slot}/slot_processes-live", 2)
        self.wait_now(100)

    def test_a_sysv_segment_that_four_attach_counts_once(self):
        job = self.take("sysv")
        job.mailbox.wait(count=4)
        self.assertGreater(min(resident_bytes(report.pid) for report in job.mailbox.reports()),
                           199 * MIB)
        self.assert_steady(200)
        self.wait_mib(f"{self.slot}/slot_bytes-shared", 200)

    def test_a_mapped_memfd_counts(self):
        self.take("memfd")
        self.assert_steady(80)

    def test_a_mapped_file_of_1_gib_is_cache(self):
        job = self.take("cache")
        job.mailbox.send("go")
        self.assertGreater(resident_bytes(job.mailbox.wait("done").pid), 256 * MIB)
        self.assert_steady(10)
        self.assertEqual(self.raised(), [])

    def test_a_reservation_of_50_gib_is_not_use_and_values_of_cgroups_are_unknown(self):
        self.take("reserve")
        self.assert_steady(10)
        for name in "slot_bytes-limit", "slot_bytes-cache", "slot_seconds-to_limit":
            self.assertEqual(self.known(f"{self.slot}/{name}"), [], name)

    def test_threads_outlive_their_main_thread(self):
        job = self.take("threads")
        wait_for(lambda: stat_fields(job.mailbox.wait().pid)[0] == "Z", "the main thread to end")
        self.assert_steady(50)
        self.collectd.wait_value(f"{self.slot}/slot_processes-live", 1)
        self.assertEqual(self.highest(f"{self.slot}/slot_processes-defunct"), 0)

    def test_peak_stays_when_memory_is_freed(self):
        job = self.take("freed")
        self.wait_now(90)
        job.mailbox.send("go")
        self.wait_now(10)
        self.collectd.wait_samples(2)
        self.assert_mib(self.collectd.latest(f"{self.slot}/slot_bytes-peak"), 90)

    def test_a_fast_load_to_three_quarters_of_the_slot_is_not_vacated_until_it_exceeds(self):
        job = self.take("load")
        job.mailbox.send("go")
        job.mailbox.wait("done")
        self.assert_steady(768)
        self.assertEqual(self.raised(), [])
        self.assert_untouched(job)
        job.mailbox.send("more")
        self.wait_evicted(job)
