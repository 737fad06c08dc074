"""A spike at a job's very end is published while its starter can still pass it on."""

import json
import os
import signal

from lib.collectd import Collectd
from lib.slotmem import RUNTIME, config
from lib.system import MIB, read, wait_for

from .node import NodeTest, starter_of

CGROUPS = ["v2"]


def slots():
    return json.loads(read(RUNTIME / "snapshot.json"))["slots"]


class LastPeak(NodeTest):
    def test_the_snapshot_has_it_before_the_next_sample(self):
        job = self.ready(self.pool.submit("touch 20 report @ready wait @go spike 100 0", 256))
        self.collectd = Collectd(config(), interval=3600).start()
        wait_for(lambda: [slot for slot in slots() if slot["cgroup"]], "the one sample")
        starter = starter_of(job.pid)
        os.kill(starter, signal.SIGSTOP)
        try:
            job.mailbox.send("go")
            wait_for(lambda: slots()[0]["peak_upper_bytes"] >= 118 * MIB, "the spike")
        finally:
            os.kill(starter, signal.SIGCONT)
        job.wait_ended()
