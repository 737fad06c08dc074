"""With no descriptors, memory or PIDs to spare, a value is right or unknown, and then recovers."""

import contextlib
import json
import resource

from lib import slotmem
from lib.slotmem import JOURNAL, RUNTIME, action, alert
from lib.system import MIB, read, wait_for
from pool.case import EXCEEDED, PoolCase, Recorder
from pool.staging import FaultyCollectd, descriptors, full, read_only, small_disk

HTCONDOR = "25"

# Over its allocation and never still, so that each sample reads it in every way.
OFFENDER = "memload touch 140 report @ready hold & while sleep 0.2; do :; done"
CLOGGED = alert("clogged", 'Above "node_bytes-leftover" "10M"')


class Crowded(PoolCase):
    """A node with an offender and a leftover, whose true figures are known."""

    def watch(self):
        self.recorder = Recorder()
        return self.launch(FaultyCollectd(slotmem.config(
            EXCEEDED + CLOGGED, action("note", 'On "exceeded"', self.recorder.exec)), interval=0.1))

    def crowd(self):
        """Starts an offender, and leaves 30 MiB over. Returns the offender's slot."""
        job = self.pool.submit_script(OFFENDER)
        self.leave(30, "bob")
        job.mailbox.wait()
        return job.slot()

    def expect_truth(self, slot):
        """From now on, these must be right or unknown."""
        self.truth = {f"{slot}/slot_bytes-used": 140 * MIB, "node/node_bytes-jobs_used": 140 * MIB,
                      "node/node_bytes-leftover": 30 * MIB, "node/node_slots-running": 1}
        self.sent_before = {name: len(self.known(name)) for name in self.truth}

    def wait_truth(self):
        for name, value in self.truth.items():
            self.collectd.wait_value(name, value, value / 10)
        self.recorder.wait()

    def assert_never_wrong(self):
        for name, value in self.truth.items():
            wrong = [sent for sent in self.known(name)[self.sent_before[name]:]
                     if abs(sent - value) > value / 10]
            self.assertEqual(wrong, [], name)
        self.assertEqual((self.alerts("OKAY"), len(self.recorder.runs())), ([], 1))

    @contextlib.contextmanager
    def descriptor_limit(self, limit):
        pid = self.collectd.process.pid
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, usual[1]))
        try:
            yield
        finally:
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)

    def each_descriptor_limit(self):
        for limit in range(3, max(descriptors(self.collectd.process.pid)) + 8):
            with self.descriptor_limit(limit):
                self.collectd.wait_samples(2)


class Shortage(Crowded):
    def each_allocation_rate(self):
        for one_in, samples in (1, 3), (2, 5), (5, 5), (20, 10), (200, 15):
            with self.collectd.failing(allocations=one_in):
                for _ in range(samples):
                    self.collectd.wait_samples(1)
                    for path in RUNTIME.glob("*.json"):
                        self.assertEqual(json.loads(read(path))["format"], 1)

    def no_pids(self):
        with self.collectd.failing(forks=1, threads=1):
            self.collectd.wait_samples(5)

    def test_what_is_known_stays_right_or_unknown(self):
        collectd = self.watch()
        slot = self.crowd()
        self.expect_truth(slot)
        self.wait_truth()
        for shortage in self.each_descriptor_limit, self.each_allocation_rate, self.no_pids:
            with self.subTest(shortage.__name__):
                self.expect_truth(slot)
                shortage()
                collectd.wait_samples(2)
                self.wait_truth()
                self.assert_never_wrong()
        self.assertTrue(collectd.lines("Too many open files"))
        self.assertLess(len(self.complaints()), 60)

    def test_a_job_that_starts_while_nothing_else_can_is_named_afterwards(self):
        collectd = self.watch()
        collectd.wait_value("node/startd_up", 1)
        with collectd.failing(forks=1):
            job = self.running("touch 140")
            self.wait_used(job, 140)
            collectd.wait_line("the startd does not answer.*could not start")
            self.assertEqual(self.alerts("FAILURE"), [])
        self.assertEqual(self.recorder.wait()["SLOTMEM_JOB"], job.id)

    def test_a_step_of_the_clock_moves_no_timer_and_journals_a_job_once(self):
        later = alert("later", 'Above "slot_bytes-used" "10M"', 'For "1h"')
        collectd = self.launch(FaultyCollectd(slotmem.config(EXCEEDED + later)))
        job = self.pool.submit("touch 140 report @ready wait @go")
        slot = self.wait_identified(job)
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        # collectd itself reads nothing until it has made up a step back, so that one is short.
        for collectd.faults.clock_seconds in 86400, 86398:
            collectd.wait_samples(3)
        times, ages = zip(*collectd.history(f"{slot}/slot_seconds-running"))
        self.assertGreater(times[-1] - times[0], 86000)
        self.assertEqual(list(ages), sorted(ages))
        self.assertLess(max(ages[-1], self.highest(f"{slot}/slot_seconds-exceeded")), 3600)
        self.assertEqual([note.type_instance for note in collectd.notifications()], ["exceeded"])
        self.assertEqual(slotmem.status("alice")["slots"][0]["job"], job.id)
        job.mailbox.send("go")
        wait_for(lambda: f'"job":"{job.id}"' in read(JOURNAL), "the journal")
        collectd.wait_samples(3)
        entries = [json.loads(line) for line in read(JOURNAL).splitlines()]
        entry, = (each for each in entries if each["job"] == job.id)
        self.assertEqual(entry["ended"], "exit 0")
        self.assert_mib(entry["peak_bytes"], 140)

    def test_the_journal_goes_on_after_its_disk_was_full_or_read_only(self):
        self.enterContext(small_disk(JOURNAL.parent))
        JOURNAL.write_text('{"format":1,"jo'.ljust(4096))  # A torn line, which fills its page.
        collectd = self.start(interval=0.2)
        jobs = [self.pool.submit("wait @go exit 3") for _ in range(4)]
        for job in jobs:
            self.wait_identified(job)
        for fault, cause in (full, "No space left"), (read_only, "Read-only"):
            with fault(JOURNAL.parent):
                jobs.pop().mailbox.send("go")
                collectd.wait_line(f"cannot write .*jobs.jsonl.*{cause}")
            job = jobs.pop()
            job.mailbox.send("go")
            wait_for(lambda: f'"job":"{job.id}"' in read(JOURNAL), "the next job's line")
            entry = json.loads(read(JOURNAL).splitlines()[-1])
            self.assertEqual((entry["job"], entry["ended"]), (job.id, "exit 3"))


class FirstSight(Crowded):
    LONG = True

    def test_what_is_first_seen_with_few_descriptors_is_never_taken_for_nothing(self):
        collectd = self.watch()
        collectd.wait_value("node/node_bytes-leftover", 0)
        with self.descriptor_limit(3):
            slot = self.crowd()
            collectd.wait_samples(2)
            self.expect_truth(slot)
            self.each_descriptor_limit()
        self.wait_truth()
        del self.truth["node/node_bytes-leftover"]  # It is 0 while HTCondor may yet clear up.
        self.assert_never_wrong()
