"""The shipped policies, at a site with a 72-hour retirement time and WANT_SUSPEND."""

from pathlib import Path

from lib import memory
from lib.condor import CONFIG_DIR, LOG_DIR, Daemons
from lib.policies import policy
from lib.slotmem import DRAIN, UNDRAIN, action, alert, config, plugin
from lib.system import alive, pids, read, run, wait_for
from pool.case import kill
from pool.gatecase import CLOSE, PATIENT_SITE, GateCase

SLOW = True

# These are a site's overrides. They only shorten the waits.
QUICK_TO_EVICT = config(alert("exceeded", 'Above "slot_ratio-used" 1.0',
                              'Above "slot_seconds-running" "$MinRunTime"', "For 1"))
QUICK_TO_REOPEN = config(alert("short", 'Below "node_bytes-headroom" "$MinHeadroom"', "ClearFor 1"))
QUICK_TO_DRAIN = action("drain", 'On "clogged"', 'After "reap" 1', f'Exec "{DRAIN}"',
                        f'ExecOnClear "{UNDRAIN}"')


class PatientSite(GateCase):
    CONFIG = PATIENT_SITE + """
        POLLING_INTERVAL = 1
        WANT_SUSPEND = TARGET.Hasty =!= true
        SUSPEND = TARGET.Sleepy =?= true && SlotmemUsed > Memory
        CONTINUE = false
        PREEMPT = SlotmemUsed > Memory && TARGET.Hasty =?= true
    """

    def done(self):
        return [line.split('"')[1] + " undone" * ("(on clear)" in line)
                for line in self.collectd.lines("notify_slotmem: action") if line.endswith("done")]

    def test_strict_evicts_offenders_at_once_even_a_suspended_one(self):
        once = "requirements = NumJobStarts == 0\n"
        neighbour = self.running("touch 20", owner="bob")
        offenders = [self.running("touch 150", extra=once + more) for more in ("", "+Sleepy=true")]
        self.start()
        self.wait_ad('Activity == "Suspended"', offenders[1].slot())
        self.collectd.stop()
        self.start(policy("strict", "watch-only", MinRunTime=2) + QUICK_TO_EVICT)
        for offender in offenders:
            self.wait_evicted(offender)
        self.assert_untouched(neighbour)

    def test_the_sites_own_preempt_can_use_the_live_figure(self):
        self.start(policy("watch-only"))
        modest, greedy = (self.running(f"touch {mib}", extra="+Hasty = true\n"
                                       "max_job_retirement_time = 0") for mib in (100, 150))
        self.wait_evicted(greedy)
        self.assert_untouched(modest)

    def clog(self, text):
        """Starts collectd on a node with a running job and a leftover that raises every alert of
        self-healing. Returns the job, and the leftover's PID."""
        self.start()
        running = self.running("touch 10", owner="bob")
        leftover = self.leave(60)
        self.wait_mib("node/node_bytes-leftover", 60)
        self.collectd.stop()
        memory.stage(200, ram_mib=512)
        self.start(text)
        for name in "short", "clogged", "littered", "strays":
            self.collectd.wait_line(f'alert "{name}" raised')
        return running, leftover

    def test_self_healing_closes_reaps_once_and_reopens_with_no_drain(self):
        running, leftover = self.clog(policy("self-healing") + QUICK_TO_REOPEN)
        wait_for(lambda: {"close", "reap"} <= {*self.done()}, "the close and the reap")
        self.collectd.wait_line('alert "clogged" cleared')
        memory.stage()
        wait_for(lambda: "close undone" in self.done(), "the gate to reopen")
        self.assertCountEqual(self.done(), ["close", "reap", "close undone"])
        self.assertEqual(len(self.collectd.lines('action "reap" for')), 1)
        self.assertFalse(alive(leftover))
        self.assertRegex(run("slotmem", "history", "--json").stdout, r"1 ended job: freed 6\d")
        self.running("touch 1")
        self.assert_untouched(running)

    def test_self_healing_ends_a_small_stray_and_leaves_the_gate_open(self):
        self.start(policy("self-healing"))
        running = self.running("touch 10", owner="bob")
        leftover = self.leave(1)
        wait_for(self.done, "the reap")
        self.assertFalse(alive(leftover))
        self.assertEqual(self.done(), ["reap"])
        self.assert_untouched(running)

    def test_self_healing_drains_when_reaping_does_not_help_and_jobs_go_on(self):
        running, leftover = self.clog(
            policy("self-healing") + QUICK_TO_REOPEN
            + plugin("notify_slotmem", 'ExemptOwner "alice"', QUICK_TO_DRAIN))
        wait_for(lambda: {"close", "drain"} <= {*self.done()}, "the close and the drain")
        self.assertIn("reap", self.done()[:self.done().index("drain")])
        self.wait_ad("Draining && !SlotmemHealthy")
        kill(leftover)
        memory.stage()
        wait_for(lambda: {"close undone", "drain undone"} <= set(self.done()), "both to be undone")
        self.running("touch 1")
        self.wait_ad("MaxJobRetirementTime == 72 * 3600", running.slot())
        self.assert_untouched(running)

    def test_a_dry_run_of_self_healing_reopens_what_it_closed_when_live(self):
        running, _ = self.clog(
            policy("self-healing") + plugin("notify_slotmem", 'ExemptOwner "alice"'))
        self.wait_ad("SlotmemHealthy =?= false")
        wait_for(lambda: self.done().count("reap") == 3, "a reap for each alert")
        self.collectd.stop()
        self.start(policy("self-healing", live=False))
        self.collectd.wait_line('action "close" for the node: .*: dry run$')
        self.assertEqual(self.done(), ["close undone"])
        self.running("touch 1")
        self.assert_untouched(running)


class CopiedByHand(GateCase):
    DROP_IN = "copy"

    def test_close_refuses_where_a_later_file_has_replaced_start(self):
        self.start()
        later = CONFIG_DIR / "99-later.conf"
        self.addCleanup(later.unlink)
        later.write_text("START = true\n")
        run("condor_reconfig")
        self.wait_ad('unparse(Start) == "true"')
        done = run(CLOSE, check=False)
        self.assertEqual(done.returncode, 77)
        self.assertIn("50-slotmem.conf", done.stdout)
        self.assertEqual(run("slotmem", "gate").stdout, "the gate is open\n")


class NotInstalled(GateCase):
    @classmethod
    def setUpClass(cls):
        Daemons.configure(drop_in=True)  # setup writes its files while it is still installed.
        command = Path("/usr/bin/slotmem")
        cls.addClassCleanup(command.rename("/usr/bin/slotmem.away").rename, command)
        super().setUpClass()

    def test_the_drop_in_alone_changes_nothing(self):
        self.running("touch 1")
        self.assertEqual(self.ask("SlotmemHealthy"), "undefined")
        self.assertEqual(pids("-x", "slotmem"), [])
        self.assertNotRegex(read(LOG_DIR / "StartLog"), "(?i)(error|fail).*slotmem'")
