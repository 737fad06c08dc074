"""The gate holds while the startd reconfigures, and while `slotmem classad --follow` restarts."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from lib.condor import CONFIG_DIR, LOG_DIR
from lib.policies import policy
from lib.system import DEADLINE, alive, pids, read, run, wait_for
from pool.case import NodeCase, stopped
from pool.gatecase import GateCase

CHANGE = CONFIG_DIR / "45-change.conf"
# It takes all of the load that the startd allows its cron jobs.
SITES_CRON_JOB = """
STARTD_CRON_JOBLIST = SITE
STARTD_CRON_SITE_EXECUTABLE = /bin/echo
STARTD_CRON_SITE_ARGS = SiteChecked = true
STARTD_CRON_SITE_PERIOD = 1h
STARTD_CRON_SITE_JOB_LOAD = 0.1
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


class LastAd(NodeCase):
    def last_ad(self, live):
        self.start(policy("self-healing", live=live))
        wait_for(lambda: '"measuring"' in run("slotmem", "classad").stdout, "the snapshot")
        with subprocess.Popen(["slotmem", "classad", "--follow"], stdout=subprocess.PIPE,
                              text=True) as process:
            process.stdout.readline()
            process.terminate()
            process.wait(DEADLINE)
            return [line for line in process.stdout if line.startswith("SlotmemHealthy")][-1]

    def test_a_live_node_takes_no_job_for_a_while_after_sigterm(self):
        self.assertRegex(self.last_ad(live=True), r"= time\(\) > \d+$")

    def test_a_dry_run_goes_on_taking_jobs(self):
        self.assertRegex(self.last_ad(live=False), "= true$")


class LiveNode(GateCase):
    CONFIG = "SLOTMEM_CLOSE_ON_STALL = 600\nNEGOTIATOR_INTERVAL = 1"

    def setUp(self):
        super().setUp()
        self.start(policy("self-healing", live=True))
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


class Reconfig(LiveNode):
    def test_a_changed_setting_takes_effect_and_lets_no_job_through(self):
        def change():
            before = follower()
            CHANGE.write_text("SLOTMEM_CLOSE_ON_STALL = 601\n")
            reconfigure()
            wait_for(lambda: not alive(before), "the old process to end", every=0.02)
        self.assert_gate_holds_after(change)
        self.assertIn("601", read(f"/proc/{follower()}/cmdline").split("\0"))
        run("slotmem", "gate", "open")
        self.wait_ad("SlotmemHealthy")

    def test_the_process_outlives_a_reconfig_and_leaves_room_for_the_sites_cron_job(self):
        before = follower()
        (CONFIG_DIR / "46-cron.conf").write_text(SITES_CRON_JOB)
        reconfigure()
        self.wait_ad("SiteChecked")
        run("slotmem", "gate", "close")
        self.wait_ad('SlotmemClosedReason == "by hand"')
        self.assertEqual(follower(), before)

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


class WaitingJob(LiveNode):
    LONG = True

    def test_no_job_starts_behind_a_gate_that_closes_just_after_a_reconfig(self):
        before = follower()
        self.assert_gate_holds_after(reconfigure)
        self.assertEqual(follower(), before)

    def test_a_terminated_process_lets_no_job_through_and_the_gate_then_opens(self):
        def terminate():
            before = follower()
            os.kill(before, signal.SIGTERM)
            wait_for(lambda: not alive(before), "the old process to end", every=0.02)
        self.assert_gate_holds_after(terminate)
        run("slotmem", "gate", "open")
        self.running("touch 1")


class Restarts(LiveNode):
    LONG = True

    def test_a_closed_gate_is_closed_again_after_a_restart_of_the_startd(self):
        run("slotmem", "gate", "close")
        job = self.pool.submit("report @ready hold")
        startd, = pids("-o", "-x", "condor_startd")
        run("condor_restart", "-daemon", "startd")
        wait_for(lambda: not alive(startd), "the startd to end")
        self.wait_ad("SlotmemHealthy =?= false")
        self.wait_refused(job)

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
