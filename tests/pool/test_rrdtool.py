"""Slots' series reach every writer but rrdtool, with no help from `slotmem setup`."""

from lib import prometheus
from lib.collectd import Collectd
from lib.system import wait_for
from pool.case import NodeCase

HTCONDOR = "23"
OF_SLOTS = ("slot9/slot_bytes-used", "slot9/slot_owner-alice", "slot9/process_bytes-python")
LAST = "node/node_bytes-last"
# Nothing listens on this port of the test's own network.
DOWN = """
LoadPlugin write_graphite
<Plugin write_graphite>
  <Node "lab, 'east'">
    Host "127.0.0.1"
    Port "1"
  </Node>
</Plugin>
"""


class Writers(NodeCase):
    def send(self, more="", before=""):
        """Returns slotmem's series that rrdtool has. The csv writer is always loaded."""
        collectd = Collectd()
        rrd = collectd.folder / "rrd"
        collectd.configure(f'{before}LoadPlugin slotmem\nLoadPlugin rrdtool\n<Plugin rrdtool>\n'
                           f'DataDir "{rrd}"\n</Plugin>\n{more}')
        self.launch(collectd)
        for second in range(20):
            for name in OF_SLOTS:
                collectd.command(f"PUTVAL {collectd.host}/slotmem-{name} interval=600 "
                                 f"{2e9 + second}:1")
        collectd.command(f"PUTVAL {collectd.host}/other/load interval=600 N:1:1:1")
        collectd.command(f"PUTVAL {collectd.host}/slotmem-{LAST} interval=600 N:1")
        wait_for((rrd / collectd.host / f"slotmem-{LAST}.rrd").exists, "the last value's file")
        self.assertTrue((rrd / collectd.host / "other/load.rrd").exists())
        return [name for name in OF_SLOTS if (rrd / collectd.host / f"slotmem-{name}.rrd").exists()]

    def test_a_writer_that_is_added_later_gets_them_and_one_that_is_down_floods_no_log(self):
        self.assertEqual(self.send(), [])
        self.assertEqual([len(self.collectd.history(name)) for name in OF_SLOTS], [20] * 3)
        self.collectd.stop()

        self.assertEqual(self.send(DOWN + prometheus.CONFIG), [])
        self.assertEqual([len(self.collectd.history(name)) for name in OF_SLOTS], [20] * 3)
        self.assertEqual([labels.get("slotmem") for _, labels, _ in prometheus.scrape()]
                         .count("slot9"), 3)
        self.assertEqual(len(self.collectd.lines("Available write targets")), 1)
        self.assertLess(len(self.collectd.lines("graphite")), 8, self.collectd.log())

    def test_the_sites_own_chain_decides_wherever_it_stands(self):
        chain = '<Chain "{}">\nTarget "write"\n</Chain>\n'
        named = 'PostCacheChain "Mine"\n' + chain.format("Mine")
        jump = chain.format("slotmem") + ('<Chain "PostCache">\n<Target "jump">\nChain "slotmem"\n'
                                          '</Target>\nTarget "stop"\n</Chain>\n')
        for config in ({"more": chain.format("PostCache")}, {"before": chain.format("PostCache")},
                       {"more": named}, {"before": named}, {"more": jump}):
            with self.subTest(config):
                self.assertEqual(self.send(**config), list(OF_SLOTS))
                self.assertEqual(len(self.collectd.history(OF_SLOTS[0])), 20)
                self.collectd.wait_line("the site's own post-cache chain decides")
                self.collectd.stop()
