"""Configuration, good and bad, on a machine with no HTCondor running."""

import os
from pathlib import Path

from lib import release, slotmem
from lib.collectd import TYPES, Collectd
from lib.slotmem import action, alert, config, plugin
from lib.system import MIB
from pool.case import ALWAYS, EXCEEDED, NodeCase, Recorder, script

HTCONDOR = "23"


class BadConfig(NodeCase):
    def assert_refused(self, prefix, cases):
        """Each config fails `collectd -T`, with a line that holds all of its words."""
        for text, *words in cases:
            with self.subTest(config=text):
                status, said = Collectd(text).check()
                self.assertNotEqual(status, 0, said)
                self.assertTrue([line for line in said.splitlines() if f" {prefix}: " in line
                                 and all(word in line for word in words)], f"{words} in:\n{said}")

    def test_bad_options_of_the_read_plugin(self):
        self.assert_refused("slotmem", [
            (plugin("slotmem", "Reserv 5"), "Reserv"),
            (plugin("slotmem", 'Reserve "lots"'), "Reserve", "lots"),
            (plugin("slotmem", 'Reserve "-1G"'), "Reserve"),
            (plugin("slotmem", "Reserve 1 2"), "Reserve"),
            (plugin("slotmem", 'SmallestRequest "1X"'), "SmallestRequest", "1X"),
            (plugin("slotmem", 'SmallestRequest "99999999999T"'), "SmallestRequest"),
            (plugin("slotmem", 'MinRunTime "2G"'), "MinRunTime", "2G"),
            (plugin("slotmem", "MinRunTime -1"), "MinRunTime"),
            (plugin("slotmem", "MinHeadroom 200"), "MinHeadroom", "200"),
            (plugin("slotmem", "Lend true"), "Lend"),
            (plugin("slotmem", "LendFactor 0.5"), "LendFactor", "1 to 16"),
            (plugin("slotmem", "LendFactor 17"), "LendFactor", "1 to 16"),
            (plugin("slotmem", 'LendFactor "200%"'), "LendFactor"),
            (plugin("slotmem", 'Policy "a b"'), "Policy"),
            (plugin("slotmem", 'Policy "a"', 'Policy "b"'), "Policy", "twice")])

    def test_bad_alerts(self):
        good = 'Above "slot_ratio-used" 1'
        self.assert_refused("slotmem", [
            (config(alert("a", 'Above "slot_ratio-usd" 1')), "Above", "slot_ratio-usd"),
            (config(alert("a", 'Below "node_bytes-available" "200Q"')), "Below", "200Q"),
            (config(alert("a", 'Above "slot_ratio-used"')), "Above"),
            (config(alert("a", 'Above "slot_ratio-used" "nan"')), "Above"),
            (config(alert("a", 'Above "slot_seconds-running" "2G"')), "Above", "2G"),
            (config(alert("a", 'Above "slot_ratio-used" "$MinRunTime"')), "Above", "$LendFactor"),
            (config(alert("a", 'Above "slot_seconds-running" "$Soon"')), "Above", "$Soon"),
            (config(alert("a", good, 'For "soon"')), "For"),
            (config(alert("a", good, "ClearFor -1")), "ClearFor"),
            (config(alert("a", good, "Fore 3")), "Fore"),
            (config(alert("empty", "For 3")), "empty", "Above"),
            (config(alert("twice", good) * 2), "twice"),
            (config(alert("x" * 300, good)), "Alert"),
            (config(f"<Alert>\n{good}\n</Alert>"), "Alert")])

    def test_two_files_that_disagree_on_a_dry_run(self):
        dry, live = (plugin("notify_slotmem", f"DryRun {word}") for word in ("true", "false"))
        self.assert_refused("notify_slotmem", [(config() + dry + live, "DryRun", "agree"),
                                               (config() + live + dry, "DryRun", "agree")])
        self.assertEqual(Collectd(config() + dry + dry).check()[0], 0)

    def test_bad_actions(self):
        on, good = 'On "always"', f'Exec "{script("true")}"'
        self.assert_refused("notify_slotmem", [
            (config(ALWAYS) + plugin("notify_slotmem", "DryRn true"), "DryRn"),
            (config(ALWAYS) + plugin("notify_slotmem", 'DryRun "maybe"'), "DryRun"),
            (config() + plugin("notify_slotmem", "Lent true"), "Lent", "Lend"),
            (config() + plugin("notify_slotmem", 'Lend "maybe"'), "Lend", "true or false"),
            (config() + plugin("notify_slotmem", "Lend 2"), "Lend", "true or false"),
            (config() + plugin("notify_slotmem", "Lend true false"), "Lend", "true or false"),
            (config(ALWAYS, action("a", on, good, "Lend true")), "Lend"),
            (plugin("notify_slotmem", "Lend true"), "Lend", "LoadPlugin slotmem"),
            (config(ALWAYS, action("a", 'On "alwys"', good)), "On", "alwys"),
            (config(ALWAYS, action("a", 'OnThreshold "slot_ratio-usd"', good)), "slot_ratio-usd"),
            (config(ALWAYS, action("a", good)), "On"),
            (config(ALWAYS, action("a", 'On "always" "Always"', good)), "On", "twice"),
            (config(ALWAYS + EXCEEDED, action("a", 'On "always" "exceeded"', good)), "On", "jobs"),
            (plugin("notify_slotmem", action("a", on, good)), "LoadPlugin slotmem"),
            (config(ALWAYS, action("a", on)), "Exec"),
            (config(ALWAYS, action("a", on, good, "Timeout 0")), "Timeout"),
            (config(ALWAYS, action("a", on, good, "Timeot 3")), "Timeot"),
            (config(ALWAYS, action("twice", on, good) * 2), "twice")])

    def test_an_unknown_alert_fails_the_check_when_its_block_comes_first(self):
        recorder = Recorder()
        status, said = Collectd(plugin("notify_slotmem", action("a", 'On "alwys"', recorder.exec))
                                + config(ALWAYS)).check()
        self.assertNotEqual(status, 0)
        self.assertRegex(said, "notify_slotmem: .*alwys")

    def test_an_unknown_alert_leaves_collectd_running_and_shows_that_no_action_does(self):
        collectd = self.start(config(ALWAYS, action("a", 'On "alwys"', 'Exec "/usr/bin/true"')))
        collectd.wait_value("node/actions_off-a", 1)


class NoFaultOfTheConfig(NodeCase):
    """None of these may cost the site its monitoring."""

    ACTING = config(ALWAYS, action("a", 'On "always"', 'Exec "/usr/bin/true"'))

    def test_a_types_db_that_differs_loses_only_that_type(self):
        types = script("").with_name("old.db")
        types.write_text("node_slots a:GAUGE:0:U, b:GAUGE:0:U\n")
        collectd = self.start(f'{TYPES}TypesDB "{types}"\n{self.ACTING}')
        self.wait_counter("actions_done-a", 1)
        self.assertTrue(collectd.lines("[error]"))
        for line in collectd.lines("[error]"):
            self.assertIn('defines "node_slots" in another way', line)

    def test_directories_that_cannot_be_made(self):
        nowhere = plugin("slotmem", 'RunDir "/dev/null/run"', 'StateDir "/proc/none"')
        self.start(nowhere + self.ACTING)
        self.wait_counter("actions_done-a", 1)

    def test_a_read_plugin_of_another_release(self):
        release.require()
        collectd = self.start(f'PluginDir "{release.RELEASED}/usr/lib/collectd"\n'
                              f'LoadPlugin slotmem\nPluginDir "/usr/lib/collectd"\n{self.ACTING}')
        collectd.wait_line(r"^\[error\] .*every action is off: .*another release")
        collectd.wait_value("node/actions_off-a", 1)


class GoodConfig(NodeCase):
    def test_with_no_htcondor_it_gives_the_nodes_values_and_says_so_once(self):
        for program in Path("/usr/bin/condor_status"), Path("/usr/bin/condor_config_val"):
            self.addCleanup(program.rename(f"{program}.hidden").rename, program)
        collectd = self.start()
        collectd.wait_samples(10)
        self.assertEqual(len(collectd.lines("no HTCondor startd")), 1)
        self.assertEqual(collectd.lines("[error]"), [])
        self.assertEqual(collectd.latest("node/node_bytes-total"), slotmem.ram_bytes())
        self.assertGreater(collectd.latest("node/node_bytes-available"), 0)
        self.assertEqual(collectd.latest("node/startd_up"), 0)
        self.assertIsNone(collectd.value("node/node_bytes-unallocated"))

    def test_headroom_is_available_less_the_reserve(self):
        for text, reserve in ((config(), slotmem.ram_bytes() * 0.05),
                              (plugin("slotmem", 'Reserve "300M"'), 300 * MIB),
                              (plugin("slotmem", 'Reserve "100%"'), slotmem.ram_bytes())):
            collectd = self.start(text)
            collectd.wait_samples(1)
            collectd.stop()
            self.assertAlmostEqual(self.first("node/node_bytes-headroom"),
                                   self.first("node/node_bytes-available") - reserve, delta=2)

    def test_the_types_work_with_and_without_types_db(self):
        names = []
        for types in "", TYPES, 'TypesDB "/usr/share/collectd/types.db"\n':
            slotmem.forget()
            collectd = self.start(types + config(ALWAYS, action("a", 'On "always"',
                                                                Recorder().exec)))
            self.wait_counter("actions_done-a", 1)
            collectd.wait_samples(2)
            collectd.stop()
            self.assertEqual(collectd.lines("[error]") + collectd.lines("Dataset"), [])
            names.append(collectd.names_ever())
        self.assertIn("node/sample_seconds", names[0])
        self.assertEqual(names, names[:1] * 3)

    def test_the_shipped_examples_load(self):
        examples = list(Path("/usr/share/slotmem/collectd").glob("*.conf"))
        self.assertTrue(examples)
        for path in examples:
            with self.subTest(path=path):
                status, said = Collectd(f'Include "{path}"').check()
                self.assertEqual(status, 0, said)
                self.assertNotIn("[error]", said)

    def test_a_trial_read_acts_on_nothing_and_stores_nothing(self):
        recorder = Recorder()
        status, said = Collectd(config(ALWAYS, action("a", 'On "always"', recorder.exec))
                                ).check()
        self.assertEqual(status, 0, said)
        self.assertIn('alert "always" raised', said)
        self.assertEqual(recorder.runs(), [])
        self.assertFalse(os.path.exists(slotmem.RUNTIME / "state.json"))
