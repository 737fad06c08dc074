"""The gate holds while the startd reconfigures, and while `slotmem classad --follow` restarts."""

import os
import shutil
import signal
from pathlib import Path

from lib.condor import CONFIG_DIR, LOG_DIR
from lib.system import alive, pids, read, run, wait_for
from pool.case import stopped
from pool.gatecase import GateCase

CHANGE = CONFIG_DIR / "45-change.conf"
# The cron job as the first release defined it, which admins have copied.
FIRST_RELEASE = """
STARTD_CRON_SLOTMEM_PERIOD = 5
STARTD_CRON_SLOTMEM_ARGS = "-c 'test ! -x /usr/bin/slotmem || exec /usr/bin/slotmem classad \\
    --follow $(SLOTMEM_NUDGE) --close-on-stall $(SLOTMEM_CLOSE_ON_STALL)'"
"""


def followers():
    startd, = pids("-o", "-x", "condor_startd")
    return pids("-P", str(startd), "-f", "^/usr/bin/slotmem classad")


def follower():
    return wait_for(followers, "slotmem classad")[0]


def reconfigure():
    """Returns once the startd has sent its signal."""
    def signals():
        return read(LOG_DIR / "StartLog").count("Sending HUP to 'SLOTMEM'")
    before = signals()
    run("condor_reconfig")
    wait_for(lambda: signals() > before, "the startd's SIGHUP", every=0.02)


class Reconfig:
    """What holds with either drop-in."""

    CONFIG = "SLOTMEM_CLOSE_ON_STALL = 600"

    def setUp(self):
        super().setUp()
        self.start()
        self.wait_ad('SlotmemHealthy =?= true && SlotmemState == "measuring"')

    def assert_gate_holds_after(self, event):
        """A job waits for a claim that comes free right after the event and the gate's closing."""
        first = self.pool.submit("report @ready wait @go")
        first.mailbox.wait()
        second = self.pool.submit("report @ready hold", extra="requirements = DynamicSlot")
        event()
        run("slotmem", "gate", "close")
        first.mailbox.send("go")
        first.wait_ended()
        wait_for(lambda: second.mailbox.reports() or len(self.pool.slot_ads()) == 1,
                 "the claim to be used or given up", every=0.3)
        self.assertEqual(second.mailbox.reports(), [])
        self.wait_ad('SlotmemClosedReason == "by hand"')

    def test_no_job_starts_behind_a_gate_that_closes_just_after_a_reconfig(self):
        before = follower()
        self.assert_gate_holds_after(reconfigure)
        self.assertEqual(follower(), before)

    def test_a_changed_setting_takes_effect_and_lets_no_job_through(self):
        def change():
            before = follower()
            CHANGE.write_text(f"SLOTMEM_CLOSE_ON_STALL = {600 + before}\n")
            reconfigure()
            wait_for(lambda: not alive(before), "the old process to end", every=0.02)
        self.assert_gate_holds_after(change)
        self.assertIn(read(CHANGE).split()[-1], read(f"/proc/{follower()}/cmdline").split("\0"))


class ShippedDropIn(Reconfig, GateCase):
    def test_a_closed_gate_is_closed_again_after_a_restart_of_the_startd(self):
        run("slotmem", "gate", "close")
        job = self.pool.submit("report @ready hold")
        startd, = pids("-o", "-x", "condor_startd")
        run("condor_restart", "-daemon", "startd")
        wait_for(lambda: not alive(startd), "the startd to end")
        self.wait_ad("SlotmemHealthy =?= false")
        self.wait_refused(job)


class FirstReleasesDropIn(Reconfig, GateCase):
    @classmethod
    def setUpClass(cls):
        (CONFIG_DIR / "51-old.conf").write_text(FIRST_RELEASE)
        cls.addClassCleanup((CONFIG_DIR / "51-old.conf").unlink)
        super().setUpClass()

    def test_a_terminated_process_lets_no_job_through_and_the_gate_then_opens(self):
        def terminate():
            before = follower()
            os.kill(before, signal.SIGTERM)
            wait_for(lambda: not alive(before), "the old process to end", every=0.02)
        self.assert_gate_holds_after(terminate)
        run("slotmem", "gate", "reopen")
        self.running("touch 1")

    def test_the_startd_keeps_the_ads_and_a_closed_gate_through_a_reconfig_and_a_kill(self):
        slot = self.running("touch 20").slot()
        run("slotmem", "gate", "close")
        kept = "SlotmemHealthy =?= false && SlotmemUsed >= 19"
        self.wait_ad(kept, slot)
        with stopped(before := follower()):
            reconfigure()
            self.assertEqual(self.ask(kept, slot), "true")
        os.kill(before, signal.SIGKILL)

        def restarted():
            if self.ask("SlotmemHealthy") != "false":
                raise RuntimeError("the gate opened")
            return set(followers()) - {before}
        wait_for(restarted, "a new process")

    def test_a_reconfig_starts_an_upgraded_command_and_a_removed_one_leaves_the_gate_open(self):
        command, kept = Path("/usr/bin/slotmem"), Path("/usr/bin/slotmem.kept")
        before = follower()
        shutil.copy(command, kept)
        command.unlink()
        try:
            reconfigure()
            wait_for(lambda: not alive(before), "the old process to end")
            self.wait_ad("SlotmemHealthy")
        finally:
            kept.rename(command)
        self.assertNotEqual(follower(), before)
