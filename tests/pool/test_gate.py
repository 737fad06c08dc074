"""The machine ad and the gate, at a site with policies of its own."""

import os
import signal

from lib import memory
from lib.policies import policy
from lib.slotmem import DRAIN, UNDRAIN
from lib.system import pids, run, wait_for
from pool.case import NodeCase, stopped
from pool.gatecase import CLOSE, PATIENT_SITE, REOPEN, GateCase

# With no regular updates, whatever the collector learns was sent on purpose.
SITE = PATIENT_SITE + """
    UPDATE_INTERVAL = 3600
    NEGOTIATOR_INTERVAL = 1
    STARTD_CRON_AUTOPUBLISH = If_Changed
    START = TARGET.Unwelcome =!= true
    SLOTMEM_CLOSE_ON_STALL = 3
"""


def for_alert(name, script, **more):
    return run(script, check=False, env={**os.environ, "SLOTMEM_ACTION": name, **more})


def is_open():
    """As the cron job would print it. `slotmem gate` must say the same."""
    printed = "SlotmemHealthy = true" in run("slotmem", "classad", user="alice").stdout
    assert printed == (run("slotmem", "gate", check=False).returncode == 0)
    return printed


class Closers(NodeCase):
    def close_by_action(self):
        memory.stage(100)
        self.start(policy("self-healing", live=True))
        wait_for(lambda: not is_open(), "the action to close the gate")

    def test_an_admins_close_holds_whatever_collectd_does(self):
        run("slotmem", "gate", "close")
        self.assertFalse(is_open())
        collectd = self.start(policy("self-healing", live=False))
        self.assertFalse(is_open())
        with stopped(collectd.process.pid):
            self.assertFalse(is_open())
        collectd.kill()
        self.assertFalse(is_open())
        run("slotmem", "gate", "open")
        self.assertTrue(is_open())

    def test_an_actions_close_outlasts_a_pause_and_counts_only_while_collectd_runs(self):
        self.close_by_action()
        run("slotmem", "pause")
        for how in signal.SIGTERM, signal.SIGKILL:
            self.assertFalse(is_open())
            self.collectd.stop(how)
            self.assertTrue(is_open())
            self.assertIn("SlotmemAvailable = undefined", run("slotmem", "classad").stdout)
            self.collectd.start()
            wait_for(lambda: not is_open(), "the close to count again")

    def assert_opens_under(self, config):
        self.close_by_action()
        self.collectd.stop()
        self.start(config)
        wait_for(lambda: '"measuring"' in run("slotmem", "classad").stdout, "a new snapshot")
        self.assertTrue(is_open())

    def test_a_change_to_a_dry_run_opens_the_gate(self):
        self.assert_opens_under(policy("self-healing", live=False))

    def test_a_change_to_watch_only_opens_the_gate(self):
        self.assert_opens_under(policy("watch-only", live=False))

    def test_a_change_to_a_dry_run_beside_a_live_policy_opens_the_gate(self):
        self.assert_opens_under(policy("self-healing", live=False) + policy("strict", live=True))


class Gate(GateCase):
    CONFIG = SITE

    def test_a_closed_gate_stops_new_jobs_also_on_a_claim_and_spares_running_ones(self):
        """collectd has never run."""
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

    def test_a_hang_keeps_jobs_out_of_a_live_node_until_it_ends_or_slotmem_is_paused(self):
        collectd = self.start(policy("self-healing", live=True))
        self.wait_ad('SlotmemState == "measuring"')
        with stopped(collectd.process.pid):
            self.wait_ad('SlotmemState == "stalled" && isUndefined(SlotmemAvailable) '
                         '&& !SlotmemHealthy', direct=False)
            job = self.pool.submit("report @ready hold")
            self.wait_refused(job)
            run("slotmem", "pause")
            job.mailbox.wait()
            run("slotmem", "resume")
            self.wait_ad("!SlotmemHealthy")
        self.wait_ad("SlotmemHealthy", direct=False)

    def test_each_alert_holds_the_gate_for_itself(self):
        self.start(policy("self-healing", live=True))
        self.wait_ad('SlotmemState == "measuring"')
        for_alert("one", CLOSE, SLOTMEM_REASON='a "b" \\')
        for_alert("two", CLOSE, SLOTMEM_REASON="second")
        self.wait_ad('SlotmemClosedReason == "a _b_ _"')
        self.assertEqual(for_alert("one", REOPEN).stdout, "the gate is closed: second\n")
        self.assertEqual(run(REOPEN).stdout, "the gate is open\n")
        self.assertEqual(for_alert("job", CLOSE, SLOTMEM_SLOT="slot1_1@host").returncode, 77)
        self.assertNotEqual(run(CLOSE, user="alice", check=False).returncode, 0)
        self.wait_ad("SlotmemHealthy")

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
        # The startd may still owe the collector one update, for the last test's slot.
        self.assertLessEqual(len(seen), 2)
        self.wait_ad(f"SlotmemUpdated > {min(seen) + 3}")


class GateBesideOtherRules(GateCase):
    LONG = True
    CONFIG = SITE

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
