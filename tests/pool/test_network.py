"""From a node to a central collectd, through the network plugin and the shipped examples."""

import re
from pathlib import Path

from lib import prometheus, slotmem
from lib.collectd import Collectd
from lib.system import MIB, wait_for

from .case import EXCEEDED, PoolCase

HTCONDOR = "23"
EXAMPLES = Path("/usr/share/slotmem/prometheus")


def example(name):
    text = (EXAMPLES / f"collectd-{name}.conf").read_text()
    # The flush keeps its place in the test's faster pace.
    return (text.replace("central.example.org", "127.0.0.1").replace("0.0.0.0", "127.0.0.1")
            .replace("FlushInterval 10", "FlushInterval 0.5"))


class Network(PoolCase):
    def start_both(self, config, password="CHANGE-ME"):
        Path("/etc/collectd/slotmem.auth").write_text(f"slotmem: {password}\n")
        central = Collectd("")
        central.host = "central.slotmem.test"
        central.configure(config)
        self.addCleanup(self.stop_cleanly, central)
        central.start()
        self.start(slotmem.config(EXCEEDED) + example("sender"))
        return central

    def scraped(self):
        """This node's values at the central collectd, by metric, slot and name."""
        return {(metric.removeprefix("collectd_slotmem_"), labels["slotmem"], labels.get("type")):
                value for metric, labels, value in prometheus.scrape()
                if labels["instance"] == self.collectd.host}

    def test_values_and_alerts_arrive_under_the_nodes_name(self):
        central = self.start_both(example("central") + example("exporter"))
        job = self.running("touch 150", owner="bob")
        slot = self.wait_identified(job)
        self.wait_used(job, 150)

        def arrived():
            values = self.scraped()
            self.assert_mib(values.get(("slot_bytes", slot, "used")), 150)
            self.assertEqual(values.get(("slot_bytes", slot, "allocated")), 128 * MIB)
            self.assertEqual(values.get(("slot_owner", slot, "bob")), 1)
            self.assertEqual(values.get(("oom_kills_total", "node", None)), 0)
            there = central.folder / "csv" / self.collectd.host
            self.assertEqual({f"{path.parent.name.removeprefix('slotmem-')}/{path.name[:-11]}"
                              for path in there.glob("*/*")}, set(self.collectd.names_ever()))
            return True
        wait_for(arrived, "every value at the central collectd")
        [note] = wait_for(central.notifications, "the alert")
        self.assertEqual((note.severity, note.host, note.plugin_instance, note.type_instance),
                         ("FAILURE", self.collectd.host, slot, "exceeded"))
        self.assertIn(f"job {job.id} of bob", note.message)

    def test_without_the_types_the_central_collectd_drops_the_values(self):
        central = self.start_both(re.sub("(?m)^TypesDB .*", "", example("central")))
        central.wait_line("Dataset not found: node_bytes")
        self.assertEqual(central.command("LISTVAL")[1:], [])

    def test_a_node_with_the_wrong_password_is_not_heard(self):
        central = self.start_both(example("central"), password="another")
        central.wait_line("network plugin: (Decryption|Decrypting)")
        self.assertEqual(central.command("LISTVAL")[1:], [])
