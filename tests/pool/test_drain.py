"""Draining the node, and undoing only slotmem's own drain. tests/unit/test_drain.c has each
decision, and these show that HTCondor does what is asked of it."""

import os

from lib import slotmem
from lib.condor import LOG_DIR, evaluate_in_slot
from lib.slotmem import DRAIN, UNDRAIN, action, alert
from lib.system import MIB, alive, pids, run, wait_for
from pool.case import ALWAYS, PoolCase, kill
from pool.staging import set_aside

CLOGGED = slotmem.config(
    alert("clogged", f'Above "node_ratio-zombie_pressure" {100 * MIB / slotmem.ram_bytes():.9f}'),
    action("drain", 'On "clogged"', f'Exec "{DRAIN}"', f'ExecOnClear "{UNDRAIN}"'))


def by_hand(*command):
    return run(*command, check=False, env={**os.environ, "SLOTMEM_REASON": "by hand"})


class DrainCase(PoolCase):
    DROP_IN = True

    def wait_drained(self):
        self.collectd.wait_line('action "drain" for the node: .+: done$')
        self.assertRegex(self.pool.drain_reason(), "^slotmem: .*zombie_pressure")
        # If the startd refuses a claim that was matched by a stale ad, HTCondor 25.14's schedd may
        # not offer that job again until its queue changes.
        wait_for(lambda: evaluate_in_slot("slot1", "Draining", None) == "true",
                 "the collector to hear of the drain", every=0.3)

    def wait_undrained(self):
        self.collectd.wait_line(r'action "drain" \(on clear\) for the node: .+: done$')
        self.assertIsNone(self.pool.drain_reason())

    def admin_drains(self):
        run("condor_drain", "-reason", "new disk", self.pool.startd_address())


class WithDropIn(DrainCase):
    def test_zombie_pressure_drains_the_node_until_the_leftover_goes(self):
        collectd = self.start(CLOGGED)
        running = self.running("touch 30", owner="bob")
        leftover = self.leave(150)
        self.wait_drained()
        waiting = [self.pool.submit("report @ready hold", owner=name) for name in ("alice", "bob")]
        collectd.wait_samples(16)  # four negotiation cycles
        self.assertEqual([job.mailbox.reports() for job in waiting], [[], []])
        self.assert_untouched(running)
        kill(leftover)
        self.wait_undrained()
        for job in waiting:
            job.mailbox.wait()
        self.assert_untouched(running)
        self.assertEqual(len(collectd.lines('action "drain" for the node')), 1)

    def test_a_drain_waits_for_a_job_that_has_no_retirement_time_of_its_own(self):
        job = self.pool.submit("report @ready hold", extra="max_job_retirement_time = 0")
        pid = job.mailbox.wait().pid
        self.assertEqual(by_hand(DRAIN).returncode, 75)
        self.assertIsNone(self.pool.drain_reason())
        self.assertTrue(alive(pid))

    def test_a_jobs_alert_cannot_drain_the_node(self):
        done = run(DRAIN, check=False, env={**os.environ, "SLOTMEM_SLOT": "slot1_1@here"})
        self.assertEqual(done.returncode, 77)
        self.assertIsNone(self.pool.drain_reason())


class AmidOtherEvents(DrainCase):
    LONG = True

    def test_the_scripts_work_by_hand(self):
        self.assertEqual(by_hand(UNDRAIN).returncode, 0)
        self.assertEqual(by_hand(DRAIN).returncode, 0)
        self.assertEqual(self.pool.drain_reason(), "slotmem: by hand")
        run(UNDRAIN)
        self.assertIsNone(self.pool.drain_reason())

    def test_an_admins_drain_is_neither_replaced_nor_undone(self):
        leftover = self.leave(150)
        self.admin_drains()
        collectd = self.start(CLOGGED)
        collectd.wait_line(r'action "drain" for the node: .+: put off \(somebody else .+\)$')
        kill(leftover)
        wait_for(lambda: self.alerts("OKAY"), "the alert to clear")
        collectd.wait_samples(6)
        self.assertEqual(by_hand(UNDRAIN).returncode, 77)
        self.assertEqual(self.pool.drain_reason(), "new disk")

    def test_a_drain_that_met_an_admins_is_made_once_that_has_ended(self):
        self.leave(150)
        self.admin_drains()
        collectd = self.start(CLOGGED)
        collectd.wait_line(r'action "drain" for the node: .+somebody else .+: new disk\)$')
        run("condor_drain", "-cancel", self.pool.startd_address())
        self.wait_drained()

    def test_a_drain_outlasts_a_startd_that_does_not_answer(self):
        with set_aside(LOG_DIR / ".startd_address"):
            collectd = self.start(slotmem.config(
                ALWAYS, action("drain", 'On "always"', f'Exec "{DRAIN}"')))
            self.assertRegex(collectd.wait_line('action "drain" for the node'),
                             r"put off \(the startd does not answer\)$")
        collectd.wait_line('action "drain" for the node: .+: done$')
        self.assertRegex(self.pool.drain_reason(), "^slotmem: ")

    def test_an_admins_drain_that_replaced_ours_is_not_undone(self):
        collectd = self.start(CLOGGED)
        leftover = self.leave(150)
        self.wait_drained()
        run("condor_drain", "-cancel", self.pool.startd_address())
        collectd.wait_samples(6)
        self.assertIsNone(self.pool.drain_reason(), "the admin's cancel is respected")
        self.admin_drains()
        kill(leftover)
        collectd.wait_line(r'action "drain" \(on clear\) for the node: .+: refused \(.+\)$')
        self.assertEqual(self.pool.drain_reason(), "new disk")

    def test_a_drain_is_undone_after_collectd_restarts(self):
        collectd = self.start(CLOGGED)
        leftover = self.leave(150)
        self.wait_drained()
        collectd.wait_samples(2)
        collectd.kill()
        collectd.start().wait_samples(10)
        self.assertEqual(self.alerts("OKAY"), [])
        self.assertEqual(len(collectd.lines('action "drain" for the node')), 1)
        self.assertIsNotNone(self.pool.drain_reason())
        kill(leftover)
        self.wait_undrained()

    def test_evict_overrides_the_drop_in(self):
        job = self.running("touch 10")
        done = by_hand(DRAIN, "--evict")
        self.assertEqual((done.returncode, done.stdout), (0, "draining, for slotmem: by hand\n"))
        self.wait_evicted(job)

    def test_the_drop_in_leaves_an_admins_drain_as_it_was(self):
        job = self.running("touch 10")
        self.admin_drains()
        self.wait_evicted(job)


class QuickUndrain(PoolCase):
    LONG = True
    DROP_IN = True
    CONFIG = "MAXJOBRETIREMENTTIME = 259200"

    def test_an_undrain_just_after_the_last_job_keeps_the_sites_retirement_time(self):
        """The startd sets it to 0 when the last job ends, and back only when the drain does."""
        job = self.running("touch 10")
        self.assertEqual(by_hand(DRAIN).returncode, 0)
        run("condor_rm", "-all")
        wait_for(lambda: not alive(job.mailbox.wait().pid) and not pids("-x", "condor_starter"),
                 "the job's end")
        run(UNDRAIN)
        job = self.running("touch 10")
        times = run("condor_status", "-direct", self.pool.startd_address(), "-af",
                    "MaxJobRetirementTime").stdout.split()
        self.assertEqual(set(times), {"259200"})
        self.assertEqual(by_hand(DRAIN).returncode, 0)
        self.assert_untouched(job)


class WithoutDropIn(PoolCase):
    LONG = True

    def test_drain_refuses_and_names_the_drop_in(self):
        job = self.running("touch 10")
        collectd = self.start(slotmem.config(
            ALWAYS, action("drain", 'On "always"', f'Exec "{DRAIN}"')))
        collectd.wait_line(r'action "drain" for the node: .+: refused \(.+\)$')
        self.assertTrue(collectd.lines("50-slotmem.conf"))
        self.assertIsNone(self.pool.drain_reason())
        self.assert_untouched(job)

    def test_drain_evicts_when_told_to(self):
        job = self.running("touch 10")
        self.start(slotmem.config(
            ALWAYS, action("drain", 'On "always"', f'Exec "{DRAIN}" "--evict"')))
        self.wait_evicted(job)
        self.assertRegex(self.pool.drain_reason(), "^slotmem: ")
