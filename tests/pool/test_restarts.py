"""What slotmem knows survives restarts, and damaged files do no harm."""

import json
import os
import signal

from lib import slotmem
from lib.slotmem import RUNTIME, action, alert
from lib.system import MIB, pids, read, wait_for
from pool.case import ALWAYS, EXCEEDED, PoolCase, Recorder

HTCONDOR = "25"


class Restarts(PoolCase):
    CONFIG = "MASTER_BACKOFF_CONSTANT = 1"

    def leave_seen(self, mib):
        """A leftover whose job collectd saw running."""
        job = self.pool.submit(f"detach touch {mib} hold -- wait @go")
        self.wait_identified(job)
        self.wait_used(job, mib)
        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", mib)
        return job

    def assert_leftover_of(self, job):
        self.assertEqual([(found["job"], found["owner"], found["proven"])
                          for found in slotmem.status()["leftovers"]], [(job.id, "alice", True)])

    def test_a_leftover_keeps_its_job_when_collectd_restarts(self):
        collectd = self.start()
        job = self.leave_seen(50)
        for how in signal.SIGKILL, signal.SIGTERM:
            collectd.wait_samples(2)
            collectd.stop(how)
            before = len(self.known("node/node_bytes-leftover"))
            collectd.start().wait_samples(3)
            self.assert_mib(min(self.known("node/node_bytes-leftover")[before:]), 50)
            self.assert_leftover_of(job)

    def test_a_peak_survives_and_an_alert_is_not_raised_twice(self):
        recorder = Recorder()
        collectd = self.start(slotmem.config(
            EXCEEDED, action("note", 'On "exceeded"', recorder.exec)))
        job = self.running("touch 200 report @ready wait @go free touch 150")
        slot = self.wait_identified(job)
        self.wait_used(job, 200)
        collectd.wait_line('action "note" .*: done$')
        collectd.stop()
        job.mailbox.send("go")
        job.mailbox.wait(count=2)
        collectd.start().wait_samples(8)
        self.assert_mib(collectd.latest(f"{slot}/slot_bytes-used"), 150)
        self.assert_mib(collectd.latest(f"{slot}/slot_bytes-peak"), 200)
        self.assertEqual((len(recorder.runs()), self.alerts("OKAY")), (1, []))

    def test_an_alerts_timer_runs_across_restarts(self):
        collectd = self.start(slotmem.config(alert("slow", 'Above "node_bytes-total" 1', "For 8")))

        def restart_early():
            collectd.wait_samples(4)
            collectd.restart()
            return self.alerts("FAILURE")

        wait_for(restart_early, "the alert, though no run of collectd lasts 8 s")

    def test_a_job_that_took_the_slot_while_collectd_was_down_inherits_nothing(self):
        collectd = self.start(slotmem.config(EXCEEDED))
        slot = self.running("touch 160").slot()
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        collectd.stop()
        self.pool.clear()
        job = self.running("touch 20", owner="bob")
        collectd.start()
        self.assertEqual(self.wait_identified(job), slot)
        collectd.wait_samples(2)
        self.assert_mib(collectd.latest(f"{slot}/slot_bytes-peak"), 20)
        self.assertEqual(len(self.alerts("FAILURE")), 1)

    def test_a_restart_of_the_startd_mislabels_nothing(self):
        collectd = self.start()
        gone = self.leave_seen(50)
        self.pool.clear()
        victim = self.running("touch 90")
        slot = self.wait_identified(victim)
        (startd,) = pids("-x", "condor_startd")
        os.kill(startd, signal.SIGKILL)
        victim.remove()
        wait_for(lambda: set(pids("-x", "condor_startd")) - {startd}, "a new startd")
        self.pool.wait_ready()
        job = self.running("touch 20", 200, "bob")
        self.assertEqual(self.wait_identified(job), slot)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 256 * MIB)
        collectd.wait_samples(2)
        self.assert_mib(collectd.latest(f"{slot}/slot_bytes-peak"), 20)
        self.assert_mib(self.highest("node/owner_used_bytes-bob"), 20)
        self.assert_mib(self.highest("node/node_bytes-leftover"), 50)
        self.assert_leftover_of(gone)

    def test_damaged_files_are_set_aside_with_a_warning(self):
        job = self.running("touch 20")
        collectd = self.start(slotmem.config(
            ALWAYS, action("note", 'On "always"', Recorder().exec)))
        collectd.wait_line('action "note" .*: done$')
        for name, damage in (("state.json", '{"format": 1, "jo'), ("state.json", ""),
                             ("state.json", "[" * 100000), ("state.json", '{"format": 99}'),
                             ("actions.json", "\0\0\0\0")):
            with self.subTest(name=name, damage=damage[:20]):
                collectd.stop()
                self.assertEqual(json.loads(read(RUNTIME / name))["format"], 1)
                (RUNTIME / name).write_text(damage)
                warnings = len(collectd.lines("set aside"))
                collectd.start().wait_samples(2)
                self.wait_used(job, 20)
                self.assertEqual((RUNTIME / f"{name}.damaged").read_text(), damage)
                self.assertEqual(len(collectd.lines("set aside")), warnings + 1)

    def test_state_from_before_a_reboot_is_dropped(self):
        collectd = self.start()
        # The kernel keeps no peak of a child that has ended, so only the state could have it.
        job = self.running("child touch 90 report @ready wait @go -- touch 10")
        self.wait_used(job, 90)
        collectd.stop()
        job.mailbox.send("go")
        job.mailbox.wait(count=2)
        other_boot = job.mailbox.path / "boot_id"
        other_boot.write_text("00000000-1111-2222-3333-444444444444\n")
        collectd.wrapper = ["unshare", "--mount", "sh", "-ec",
                            'mount --bind $0 /proc/sys/kernel/random/boot_id; exec "$@"',
                            other_boot]
        collectd.start().wait_samples(2)
        self.assert_mib(collectd.latest(f"{job.slot()}/slot_bytes-peak"), 10)

    def test_a_reader_never_sees_half_a_file(self):
        self.running("touch 10 fork 20")
        collectd = self.start(interval=0.05)
        paths = [RUNTIME / "state.json", RUNTIME / "snapshot.json"]
        wait_for(lambda: all(path.exists() for path in paths), "the files")
        goal = collectd.samples() + 40
        while collectd.samples() < goal and collectd.running():
            for path in paths * 10:
                self.assertEqual(json.loads(path.read_text())["format"], 1)
