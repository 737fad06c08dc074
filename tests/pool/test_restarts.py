"""What slotmem knows survives restarts, and damaged files do no harm."""

import json
import os
import signal

from lib import slotmem
from lib.slotmem import RUNTIME, action, alert
from lib.system import MIB, pids, read, wait_for
from pool.case import ALWAYS, EXCEEDED, PoolCase, Recorder, stopped
from pool.sharedcase import INTERVAL, SharedCase

HTCONDOR = "25"


def leftovers():
    return [(found["job"], found["owner"], found["proven"])
            for found in slotmem.status()["leftovers"]]


class OfCollectd(SharedCase):
    def stage(self):
        self.leaving = self.pool.submit("detach touch 50 report @ready hold -- wait @go")
        self.offender = self.pool.submit(
            "touch 200 report @ready wait @go free touch 150 report @done hold")
        self.ready(self.leaving, self.offender)

    def test_a_leftover_keeps_its_job_when_collectd_restarts(self):
        collectd, job = self.start(interval=INTERVAL), self.leaving
        self.wait_identified(job)
        self.wait_used(job, 50)
        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 50)
        for how in signal.SIGKILL, signal.SIGTERM:
            collectd.stop(how)
            before = len(self.known("node/node_bytes-leftover"))
            collectd.start()
            wait_for(lambda: self.known("node/node_bytes-leftover")[before + 2:], "three values")
            self.assert_mib(min(self.known("node/node_bytes-leftover")[before:]), 50)
            self.assertEqual(leftovers(), [(job.id, "alice", True)])

    def test_a_peak_survives_and_an_alert_is_not_raised_twice(self):
        recorder, job = Recorder(), self.offender
        collectd = self.start(slotmem.config(
            EXCEEDED, action("note", 'On "exceeded"', recorder.exec)), interval=INTERVAL)
        slot = self.wait_identified(job)
        self.wait_used(job, 200)
        collectd.wait_line('action "note" .*: done$')
        collectd.stop()
        job.mailbox.send("go")
        job.mailbox.wait("done")
        collectd.start()
        self.wait_used(job, 150)
        collectd.wait_samples(5)
        self.assert_mib(collectd.latest(f"{slot}/slot_bytes-peak"), 200)
        self.assertEqual((len(recorder.runs()), len(self.alerts("FAILURE")), self.alerts("OKAY")),
                         (1, 1, []))

    def test_an_alerts_timer_runs_across_restarts(self):
        collectd = self.start(slotmem.config(alert("slow", 'Above "node_bytes-total" 1', "For 2")),
                              interval=INTERVAL)

        def restart_early():
            collectd.wait_samples(3)
            collectd.restart()
            return self.alerts("FAILURE")

        wait_for(restart_early, "the alert, though no run of collectd lasts 2 s")

    def test_damaged_files_are_set_aside_with_a_warning(self):
        collectd = self.start(slotmem.config(
            ALWAYS, action("note", 'On "always"', Recorder().exec)), interval=INTERVAL)
        collectd.wait_line('action "note" .*: done$')
        collectd.stop()
        damages = {"state.json": '{"format": 1, "jo', "actions.json": "\0\0\0\0"}
        for name, damage in damages.items():
            self.assertEqual(json.loads(read(RUNTIME / name))["format"], 1)
            (RUNTIME / name).write_text(damage)
        collectd.start()
        self.wait_identified(self.offender)
        for name, damage in damages.items():
            collectd.wait_line(f"{name} .* set aside")
            self.assertEqual((RUNTIME / f"{name}.damaged").read_text(), damage)
        self.assertEqual(len(collectd.lines("set aside")), 2)

    def test_a_reader_never_sees_half_a_file(self):
        collectd = self.start(interval=0.05)
        paths = [RUNTIME / "state.json", RUNTIME / "snapshot.json"]
        wait_for(lambda: all(path.exists() for path in paths), "the files")
        goal = collectd.samples() + 25
        while collectd.samples() < goal and collectd.running():
            for path in paths * 10:
                self.assertEqual(json.loads(path.read_text())["format"], 1)


class OfTheStartd(PoolCase):
    LONG = True
    CONFIG = "MASTER_BACKOFF_CONSTANT = 1"

    def test_a_startd_that_is_dead_is_unknown_and_its_successor_is_found(self):
        collectd = self.start(interval=INTERVAL)
        collectd.wait_value("node/node_bytes-unallocated", 4096 * MIB)
        with stopped(pids("-x", "condor_master")[0]):
            os.kill(pids("-o", "-x", "condor_startd")[0], signal.SIGKILL)
            collectd.wait_value("node/startd_up", 0)
            collectd.wait_samples(2)
            self.assertIsNone(collectd.value("node/node_bytes-unallocated"))
            self.assertGreater(collectd.latest("node/node_bytes-available"), 0)
        collectd.wait_value("node/node_bytes-unallocated", 4096 * MIB)
        self.pool.wait_ready()

    def test_a_restart_of_the_startd_mislabels_nothing(self):
        collectd = self.start()
        gone = self.pool.submit("detach touch 50 hold -- wait @go")
        self.wait_identified(gone)
        self.wait_used(gone, 50)
        gone.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 50)
        self.pool.clear()
        victim = self.running("touch 90")
        slot = self.wait_identified(victim)
        (startd,) = pids("-o", "-x", "condor_startd")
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
        self.assertEqual(leftovers(), [(gone.id, "alice", True)])
