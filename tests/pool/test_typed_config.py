"""Config as people type it gives the clean result, or a message that names the cause."""

import re

from lib import slotmem
from lib.collectd import Collectd
from lib.slotmem import action, alert, config, plugin
from lib.system import MIB
from pool.case import ALWAYS, NodeCase, Recorder

HTCONDOR = "23"

CLEAN = """LoadPlugin slotmem
LoadPlugin notify_slotmem
<Plugin slotmem>
  Reserve "300M"
  <Alert "small">
    Below "node_bytes-total" "900T"
    For 0
  </Alert>
</Plugin>
<Plugin notify_slotmem>
  DryRun true
  <Action "note">
    On "small"
    Exec "/bin/true"
    Timeout 30
  </Action>
</Plugin>
"""


def recased(change):
    """All but the path, which is the file system's to spell."""
    return change(CLEAN).replace(change("/bin/true"), "/bin/true")


class Typed(NodeCase):
    def test_each_way_to_write_a_file_gives_the_same_decision(self):
        for name, text in {
                "clean": CLEAN,
                "CRLF": CLEAN.replace("\n", "\r\n"),
                "lower case": recased(str.lower).replace(" on ", " On "),
                "upper case": recased(str.upper).replace("TRUE", "true"),
                "another case in On": CLEAN.replace('On "small"', 'On "Small"'),
                "quoted numbers": re.sub(r"(?m) (\d+|true)$", r' "\1"', CLEAN),
                "unquoted words": re.sub(r'"(small|note|300M|900T)"', r"\1", CLEAN),
                "tabs and comments": CLEAN.replace(" ", "\t").replace("\n", " # why\n\n")}.items():
            with self.subTest(name):
                slotmem.forget()
                collectd = self.start(text, interval=0.1)
                self.assertRegex(collectd.wait_line("notify_slotmem: action").lower(),
                                 r'"note" for the node: .*\(below 921600.0 gib\).*: dry run$')
                collectd.stop()
                self.assertAlmostEqual(self.first("node/node_bytes-available")
                                       - self.first("node/node_bytes-headroom"), 300 * MIB,
                                       delta=2)

    def assert_bounds(self, value, cases):
        """One of an alert above and an alert below is raised, and says what its bound is."""
        for typed, bound in cases.items():
            with self.subTest(typed):
                status, said = Collectd(config(alert("a", f'Above "{value}" {typed}')
                                               + alert("b", f'Below "{value}" {typed}'))).check()
                self.assertEqual(status, 0, said)
                self.assertEqual(re.findall(r"raised .*\((?:above|below) (.*)\)", said), [bound])

    def test_sizes(self):
        self.assert_bounds("node_bytes-available", {
            '"2GB"': "2048 MiB", '"2gb"': "2048 MiB", "2GB": "2048 MiB", "2 G": "2048 MiB",
            '"1.5 GiB"': "1536 MiB", "1.5 GiB": "1536 MiB", '" 200M "': "200 MiB",
            '"209715200"': "200 MiB", "209715200": "200 MiB", '"1024 kb"': "1 MiB",
            '"0.1%"': f"{slotmem.ram_bytes() / 1000 / MIB:.0f} MiB"})

    def test_times(self):
        self.assert_bounds("sample_seconds", {
            '"10m"': "600 s", "10m": "600 s", '"10 Minutes"': "600 s", '"600"': "600 s",
            '"1.5h"': "5400 s", '"30S"': "30 s"})

    def test_a_share(self):
        for typed in '"90%"', '"90 %"':
            collectd = self.start(plugin("slotmem", f"Reserve {typed}"))
            collectd.wait_samples(1)
            self.assertAlmostEqual(self.first("node/node_bytes-available")
                                   - self.first("node/node_bytes-headroom"),
                                   slotmem.ram_bytes() * 0.9, delta=2)

    def test_what_could_mean_two_things_is_refused_by_name(self):
        def bound(typed):
            return config(alert("a", f'Below "node_bytes-available" {typed}'))

        def above(value, typed):
            return config(alert("a", f'Above "{value}" {typed}'))

        timeout = action("a", 'On "always"', Recorder().exec, 'Timeout "1:30"')
        for text, *words in ((bound('"1,5G"'), "Below", "1,5G"),
                             (bound('"1,024M"'), "Below", "1,024M"),
                             (bound('"2 000 M"'), "Below", "2 000 M"),
                             (bound("200"), "Below", "200", "quotes"),
                             (plugin("slotmem", "Reserve 512"), "Reserve", "512"),
                             (config(ALWAYS, timeout), "Timeout", "1:30"),
                             # collectd drops a % that is not in quotes.
                             (bound("10%"), "Below", "10", "quotes"),
                             (above("slot_bytes-used", "90%"), "Above", "90", "quotes"),
                             (above("slot_ratio-used", "90%"), "Above", "90", "quotes"),
                             (above("node_ratio-stall", "5%"), "Above", "5", "quotes"),
                             (plugin("slotmem", "Reserve 90%"), "Reserve", "90"),
                             # To collectd, `on` means true.
                             (CLEAN.replace(" On ", " on "), "line", "`on'")):
            with self.subTest(text):
                status, said = Collectd(text).check()
                self.assertNotEqual(status, 0, said)
                self.assertTrue([line for line in said.splitlines()
                                 if all(word in line for word in words)], f"{words} in:\n{said}")
