"""The shipped policies beside each other, and beside a site's own definitions."""

import json
import os
import re

from lib import memory, release, slotmem
from lib.collectd import Collectd
from lib.policies import policy
from lib.slotmem import action, alert, plugin
from lib.system import MIB, read, run, wait_for
from pool.case import ALWAYS, NodeCase, Recorder

HTCONDOR = "23"
ALL = "elastic", "self-healing", "strict", "watch-only"
TRUE = 'Exec "/usr/bin/true"'
HOLDS = 'Above "node_bytes-total" 1'


def alerts(*lines):
    return plugin("slotmem", *lines)


def actions(*lines):
    return plugin("notify_slotmem", *lines)


def stored(name):
    wait_for((slotmem.RUNTIME / name).exists, name)
    return json.loads(read(slotmem.RUNTIME / name))


class Overrides(NodeCase):
    def run_once(self, text):
        """Starts collectd anew, and returns its actions by name."""
        if self.collectd:
            self.collectd.stop()
        slotmem.forget()
        self.start(text, interval=0.1)
        return {each["name"]: each for each in stored("actions.json")["actions"]}

    def assert_taken(self, text):
        status, said = Collectd(text).check()
        self.assertEqual(status, 0, said)
        return said

    def test_watch_only_gives_way_to_a_policy_that_acts_in_either_order(self):
        memory.stage(900)
        for names in ALL, ALL[::-1]:
            said = self.assert_taken(policy(*names))
            self.assertNotIn("[error]", said)
            self.assertIn('alert "exceeded" of policy watch-only gives way to that of policy '
                          "strict", said)
            self.assertIn('alert "short" raised', said)  # watch-only's would wait for 30 s.

    def test_the_sites_alert_action_and_setting_win_in_either_order(self):
        site = (alerts('Reserve "300M"', alert("Short", HOLDS))
                + actions(action("close", 'On "short"', TRUE)))
        shipped = policy("elastic", "self-healing", live=False)
        for text in site + shipped, shipped + site:
            found = self.run_once(text)
            self.collectd.wait_line('action "close" for the node: node_bytes-total .*: dry run$')
            self.assertEqual((found["close"]["command"], found["close"]["policy"],
                              found["reap"]["policy"]), ("/usr/bin/true", None, "self-healing"))
            self.collectd.wait_value("node/node_bytes-headroom", (memory.AVAILABLE_MIB - 300) * MIB)
            self.assertEqual(len(self.collectd.lines("gives way to the site's own")), 3)
            self.assertEqual(stored("snapshot.json")["overrides"], [
                {"kind": "setting", "name": "Reserve", "policy": "elastic"},
                {"kind": "alert", "name": "short", "policy": "self-healing"},
                {"kind": "action", "name": "close", "policy": "self-healing"}])

    def test_two_definitions_by_the_site_stay_an_error_beside_a_policy(self):
        own = alerts(alert("exceeded", HOLDS))
        status, said = Collectd(own + policy("strict") + own).check()
        self.assertNotEqual(status, 0)
        self.assertIn('"exceeded" is defined twice', said)

    def test_an_override_that_a_policys_action_cannot_work_with_turns_it_off(self):
        for_jobs = 'Above "slot_ratio-used" 1'
        for site, off, why in (
                (alerts(alert("exceeded", HOLDS)), {"vacate"}, "it is for jobs"),
                (alerts(alert("squeezed", HOLDS)), {"requeue"}, "it is for jobs"),
                (alerts(alert("strays", for_jobs)), {"reap", "drain"}, "it is for the node"),
                (actions(action("reap", 'On "exceeded"', TRUE)), {"drain"}, "for the node"),
                (actions(action("reap", 'On "clogged"', TRUE, 'After "drain"')), {"drain"},
                 "circle"),
                (actions(action("mail", 'On "short"', TRUE, 'After "gone"')), {"mail"}, "gone")):
            with self.subTest(site):
                found = self.run_once(policy(*ALL, live=False) + site)
                self.assertEqual({name for name in found if found[name]["off"]}, off)
                self.collectd.wait_line(rf"^\[error\] .* is off: .*{why}")
                for name in *off, "close":
                    self.collectd.wait_value(f"node/actions_off-{name}", name in off)

    def test_an_action_that_is_left_with_no_alert_holds_the_gate_no_more(self):
        run("slotmem", "gate", "close", env={**os.environ, "SLOTMEM_ACTION": "close"})
        memory.stage(900)
        self.start(policy("self-healing") + alerts(alert("short", 'Above "slot_ratio-used" 1')))
        self.collectd.wait_line("undid a close of the gate")
        self.assertEqual(run("slotmem", "gate", check=False).returncode, 0)

    def test_a_sites_dry_run_without_actions_holds_for_every_policy_and_makes_none_live(self):
        mixed = policy("self-healing") + policy("strict", live=False)
        dry, live = actions("DryRun true"), actions("DryRun false")
        for text, expected in ((mixed, (False, True)), (dry + mixed, (True, True)),
                               (mixed + dry, (True, True)), (live + mixed, (False, True)),
                               (mixed + live, (False, True))):
            found = self.run_once(text)
            self.assertEqual((found["close"]["dry_run"], found["vacate"]["dry_run"]), expected)
            self.assertEqual(stored("snapshot.json")["refuses_jobs"], not expected[0])

    def test_a_site_can_turn_off_the_refusal_of_jobs(self):
        self.run_once(actions("RefuseJobs false") + policy("self-healing"))
        self.assertFalse(stored("snapshot.json")["refuses_jobs"])

    def test_policies_take_none_of_the_sites_sixteen(self):
        def own(count):
            return (alerts(*(alert(f"a{i}", HOLDS) for i in range(count)))
                    + actions(*(action(f"a{i}", 'On "a0"', TRUE) for i in range(count))))

        for text in own(16) + policy(*ALL), policy(*ALL) + own(16):
            self.assertIn('alert "a15" raised', self.assert_taken(text))
        status, said = Collectd(own(17)).check()
        self.assertNotEqual(status, 0)
        self.assertIn("at most 16 alerts", said)

    def test_a_copy_of_a_policy_beside_it_from_this_release_or_the_last(self):
        release.require()
        for name in ALL:
            released = read(release.RELEASED / f"usr/share/slotmem/collectd/{name}.conf")
            for copy in policy(name, live=False), released:
                for text in copy + policy(name), policy(name) + copy:
                    said = self.assert_taken(text)
                    self.assertIn("gives way", said)
                    off = set(re.findall(r'(?m)^\[error\] .*action "(.*?)" is off', said))
                    gone = copy == released and name == "elastic"
                    self.assertEqual(off, {"grant", "grow"} if gone else set())
                    self.assertNotRegex(said, r"(?m)^\[error\] (?!.* is off: Exec)")

    def test_a_script_is_given_the_policys_setting_or_the_sites(self):
        own = alerts(ALWAYS) + actions(action("a", 'On "always"', TRUE + ' "$LendFactor"'))
        for settings, factor in ({}, "2"), ({"LendFactor": 1.5}, "1.5"):
            found = self.run_once(policy("elastic", live=False, **settings) + own)
            self.assertEqual(found["a"]["command"], f"/usr/bin/true {factor}")

    def test_bounds_and_arguments_take_settings_that_are_read_later(self):
        memory.stage(100)
        recorder = Recorder()
        named = alerts(ALWAYS, alert("a", 'Below "node_bytes-available" "$minheadroom"',
                                     'Below "sample_seconds" "$MinRunTime"',
                                     'Below "node_ratio-stall" "$LendFactor"'))
        defaults = r"\(below 200 MiB\).*\(below 600 s\).*\(below 2.00\)"
        self.assertRegex(self.assert_taken(named), defaults)
        self.start(named + actions(action(
            "a", 'On "a"', recorder.exec + ' "$MinRunTime" "$MinHeadroom" "$Reserve" "$HOME"'))
            + alerts('MinRunTime "5m"', 'MinHeadroom "1G"', "LendFactor 3"))
        facts = recorder.wait()
        self.assertRegex(facts["SLOTMEM_REASON"], r"below 1024 MiB.*below 300 s.*below 3.00")
        self.assertEqual(facts["args"], ["300", str(1024 * MIB), "5%", "$HOME"])
