"""The shipped policies, at a site with a 72-hour retirement time and WANT_SUSPEND."""

from pathlib import Path

from lib.condor import CONFIG_DIR, LOG_DIR
from lib.policies import policy
from lib.system import alive, pids, read, run, wait_for
from pool.case import kill
from pool.gatecase import CLOSE, PATIENT_SITE, GateCase

# This machine's memory is not ours to fill, so 40 MiB of leftovers stand for a shortage. They are
# not swept, so that the later steps get their turn.
HEALING = {'Below "node_bytes-headroom" "200M"': 'Above "node_bytes-leftover" "40M"',
           "ClearFor 30": "ClearFor 1",
           '"node_processes-leftover" 0': '"node_processes-leftover" 9'}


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
        self.start(policy("strict", {'"10m"': "2", "For 30": "For 1"}))
        for offender in offenders:
            self.wait_evicted(offender)
        self.assert_untouched(neighbour)

    def test_the_sites_own_preempt_can_use_the_live_figure(self):
        self.start(policy("watch-only", {}))
        modest, greedy = (self.running(f"touch {mib}", extra="+Hasty = true\n"
                                       "max_job_retirement_time = 0") for mib in (100, 150))
        self.wait_evicted(greedy)
        self.assert_untouched(modest)

    def test_self_healing_closes_reaps_and_reopens_with_no_drain(self):
        self.start(policy("self-healing", HEALING))
        running = self.running("touch 10", owner="bob")
        leftover = self.leave(60)
        wait_for(lambda: {"reap", "close undone"} <= {*self.done()}, "the gate to reopen")
        # reap looks again after its kill, and the gate may reopen meanwhile.
        self.assertIn(self.done(), (["close", "reap", "close undone"],
                                    ["close", "close undone", "reap"]))
        self.assertFalse(alive(leftover))
        self.assertRegex(run("slotmem", "history", "--json").stdout, r"1 ended job: freed 6\d")
        self.running("touch 1")
        self.assert_untouched(running)

    def test_self_healing_ends_a_small_stray_and_leaves_the_gate_open(self):
        self.start(policy("self-healing", {}))
        running = self.running("touch 10", owner="bob")
        leftover = self.leave(1)
        wait_for(lambda: "sweep" in self.done(), "the sweep")
        self.assertFalse(alive(leftover))
        self.assertEqual(self.done(), ["sweep"])
        self.assert_untouched(running)

    def test_self_healing_drains_when_reaping_does_not_help_and_jobs_go_on(self):
        self.start(policy("self-healing", {
            **HEALING, 'After "reap" "10m"': 'After "reap" 1', '"--max-share" "10%"': "",
            '/reap"': '/reap" "--spare" "alice"'}))
        running = self.running("touch 10", owner="bob")
        leftover = self.leave(60)
        wait_for(lambda: "drain" in self.done(), "the drain")
        self.assertEqual(self.done(), ["close", "reap", "drain"])
        self.wait_ad("Draining && !SlotmemHealthy")
        kill(leftover)
        wait_for(lambda: {"close undone", "drain undone"} <= set(self.done()), "both to be undone")
        self.running("touch 1")
        self.wait_ad("MaxJobRetirementTime == 72 * 3600", running.slot())
        self.assert_untouched(running)

    def reconfigure(self, text):
        (CONFIG_DIR / "99-later.conf").write_text(text)
        run("condor_reconfig")

    def test_close_refuses_where_a_later_file_has_replaced_start(self):
        self.start()
        self.addCleanup(self.reconfigure, "")
        self.reconfigure("START = true\n")
        self.wait_ad('unparse(Start) == "true"')
        done = run(CLOSE, check=False)
        self.assertEqual(done.returncode, 77)
        self.assertIn("50-slotmem.conf", done.stdout)
        self.assertEqual(run("slotmem", "gate").stdout, "the gate is open\n")


class NotInstalled(GateCase):
    @classmethod
    def setUpClass(cls):
        command = Path("/usr/bin/slotmem")
        cls.addClassCleanup(command.rename("/usr/bin/slotmem.away").rename, command)
        super().setUpClass()

    def test_the_drop_in_alone_changes_nothing(self):
        self.running("touch 1")
        self.assertEqual(self.ask("SlotmemHealthy"), "undefined")
        self.assertEqual(pids("-x", "slotmem"), [])
        self.assertNotRegex(read(LOG_DIR / "StartLog"), "(?i)(error|fail).*slotmem'")
