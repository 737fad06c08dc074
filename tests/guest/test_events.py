"""A job that reaches its limit is read at once, between two samples."""

import signal

from lib import slotmem
from lib.collectd import Collectd
from lib.slotmem import action, alert, config
from lib.system import wait_for

from .node import NodeTest

CGROUPS = ["v2"]
LONG = True

FULL = 'Above "slot_ratio-used" 0.6'


class Events(NodeTest):
    def test_an_alert_and_its_action_come_with_no_sample(self):
        plugins = config(alert("full", FULL) + alert("long-full", FULL, "For 1"),
                         action("note", 'On "full"', 'Exec "/bin/true"'))
        self.start_collectd(plugins)
        job = self.ready(self.pool.submit(
            "touch 10 report @ready wait @go touch 80 cache file 100 report @done hold", 128))
        self.expect_slot(job, allocated=128, used=10, limit=128)
        self.collectd.stop(signal.SIGTERM)

        self.collectd = Collectd(plugins, interval=3600).start()
        wait_for(self.collectd.samples, "the only sample")
        job.mailbox.send("go")
        self.collectd.wait_line(f'action "note" for job {job.id} .*: done')
        self.assertEqual([note.type_instance for note in self.notes("alert", job)], ["full"])
        self.assertEqual(self.collectd.samples(), 1)
        self.assertGreater(slotmem.status("alice")["slots"][0]["used_ratio"], 0.6)
