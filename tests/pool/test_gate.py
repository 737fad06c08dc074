"""The machine ad and the gate, at a site with policies of its own."""

import os
import signal

from lib.slotmem import DRAIN, UNDRAIN
from lib.system import pids, run, wait_for
from pool.case import stopped
from pool.gatecase import CLOSE, PATIENT_SITE, REOPEN, GateCase


def for_alert(name, script, **more):
    return run(script, check=False, env={**os.environ, "SLOTMEM_ACTION": name, **more})


class Gate(GateCase):
    # With no regular updates, whatever the collector learns was sent on purpose.
    CONFIG = PATIENT_SITE + """
        UPDATE_INTERVAL = 3600
        STARTD_CRON_AUTOPUBLISH = If_Changed
        START = TARGET.Unwelcome =!= true
        SLOTMEM_CLOSE_ON_STALL = 15
    """

    def test_a_closed_gate_stops_new_jobs_also_on_a_claim_and_spares_running_ones(self):
        self.start()
        running = self.running("touch 10", owner="bob")
        first = self.pool.submit("report @ready wait @go")
        first.mailbox.wait()
        # It can run nowhere but on the first job's claim, or after that has gone.
        second = self.pool.submit("report @ready hold", extra="requirements = DynamicSlot")
        self.assertEqual(run(CLOSE).stdout, "the gate is closed: by hand\n")
        self.wait_ad('!SlotmemHealthy && SlotmemClosedReason == "by hand"', direct=False)
        first.mailbox.send("go")
        first.wait_ended()
        wait_for(lambda: len(self.pool.slot_ads()) == 2, "the claim to be given up", every=0.3)
        third = self.pool.submit("report @ready hold")
        self.wait_refused(third)
        self.assertEqual(second.mailbox.reports(), [])
        wait_for(lambda: second.ad()["JobStatus"] == 1, "the refused job to be idle, not held")
        run(REOPEN)
        third.mailbox.wait()
        self.assert_untouched(running)

    def test_the_gate_is_open_with_collectd_stopped_or_killed(self):
        collectd = self.start()
        run(CLOSE)
        for how in signal.SIGTERM, signal.SIGKILL:
            self.wait_ad('!SlotmemHealthy && SlotmemState == "measuring"')
            collectd.stop(how)
            self.running("touch 1")
            self.wait_ad('SlotmemState == "stopped" && isUndefined(SlotmemAvailable)')
            collectd.start()

    def test_a_stalled_collectd_keeps_jobs_out(self):
        collectd = self.start()
        with stopped(collectd.process.pid):
            self.wait_ad('SlotmemState == "stalled" && isUndefined(SlotmemAvailable)', direct=False)
            job = self.pool.submit("report @ready hold")
            self.wait_refused(job)
        job.mailbox.wait()

    def test_each_alert_holds_the_gate_for_itself(self):
        self.start()
        for_alert("one", CLOSE, SLOTMEM_REASON='a "b" \\')
        for_alert("two", CLOSE, SLOTMEM_REASON="second")
        self.wait_ad('SlotmemClosedReason == "a _b_ _"')
        self.assertEqual(for_alert("one", REOPEN).stdout, "the gate is closed: second\n")
        self.assertEqual(run(REOPEN).stdout, "the gate is open\n")
        self.assertEqual(for_alert("job", CLOSE, SLOTMEM_SLOT="slot1_1@host").returncode, 77)
        self.assertNotEqual(run(CLOSE, user="alice", check=False).returncode, 0)
        self.wait_ad("SlotmemHealthy")

    def test_the_gate_can_close_during_a_drain_and_outlasts_it(self):
        self.start()
        self.running("touch 1", owner="bob")
        run(DRAIN)
        run(CLOSE)
        run(UNDRAIN)
        self.wait_ad('!SlotmemHealthy && Draining =!= true', direct=False)
        self.wait_refused(self.pool.submit("report @ready hold"))

    def test_a_job_can_require_real_memory_and_the_sites_start_still_counts(self):
        self.start()
        jobs = [self.pool.submit("report @ready hold", memory=650, extra=extra) for extra in (
            "requirements = Memory >= 650 && SlotmemAvailable >= 200",
            "requirements = SlotmemAvailable >= 1e9", "+Unwelcome = true")]
        jobs[0].mailbox.wait()
        self.wait_refused(jobs[1])
        self.wait_refused(jobs[2])

    def test_a_slots_figures_are_live_and_never_reach_its_next_job(self):
        self.start()
        neighbour = self.running("touch 20", owner="bob")
        first = self.pool.submit("touch 40 report @ready wait @more touch 60 wait @go")
        slot = first.slot()
        second = self.pool.submit("report @ready hold", extra="requirements = DynamicSlot")
        self.wait_ad("SlotmemUsed >= 39 && SlotmemUsed <= 44", slot)
        first.mailbox.send("more")
        self.wait_ad("SlotmemUsed >= 99 && SlotmemPeak >= 99 && SlotmemPeak <= 104", slot)
        self.wait_ad("SlotmemUsed >= 19 && SlotmemUsed <= 24", neighbour.slot())
        self.assertEqual(self.ask("SlotmemUsed"), "undefined")
        with stopped(pids("-o", "-f", "^/usr/bin/slotmem classad")[0]):
            first.mailbox.send("go")
            second.mailbox.wait()
            self.assertEqual(second.slot(), slot)
            self.assertEqual(self.ask("SlotmemUsed ?: SlotmemPeak", slot), "undefined")
        self.wait_ad("SlotmemPeak <= 4", slot)

    def test_new_samples_do_not_update_the_collector(self):
        # The collector may still have an earlier test's ad.
        self.wait_ad('SlotmemState == "stopped"', direct=False)
        collectd = self.start()
        self.wait_ad('SlotmemState == "measuring"', direct=False)
        seen = set()
        for _ in range(6):
            collectd.wait_samples(2)
            seen.add(int(self.ask("SlotmemUpdated", direct=False)))
        # The machine is shared, and its free memory may really move once.
        self.assertLessEqual(len(seen), 2)
        self.wait_ad(f"SlotmemUpdated > {min(seen) + 3}")
