"""collectd as Debian runs it: under its own systemd unit."""

import json
import shutil
import uuid

from lib.collectd import Collectd
from lib.slotmem import RUNTIME, status
from lib.system import MIB, read, run

from .node import INTERVAL, NodeTest

CGROUPS = ["v2"]

STATE = RUNTIME / "state.json"
BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Service(NodeTest):
    def test_state_survives_a_restart_and_not_a_reboot(self):
        self.collectd = Collectd(interval=INTERVAL)
        shutil.copy(self.collectd.config_file, "/etc/collectd/collectd.conf")
        self.addCleanup(run, "systemctl", "stop", "collectd")
        run("systemctl", "start", "collectd")
        job = self.pool.submit("touch 100 report @ready wait @go free touch 30 hold", 128)
        self.expect_slot(self.ready(job), used=100, limit=128)
        job.mailbox.send("go")
        self.expect_slot(job, used=30, peak=100)

        run("systemctl", "restart", "collectd")
        self.collectd.wait_samples(2)
        self.expect_slot(job, used=30, peak=100)
        snapshot = status("alice")
        self.assertAlmostEqual(snapshot["slots"][0]["peak_bytes"], 100 * MIB, delta=4 * MIB)

        # A real reboot would also empty /run and end the job, and so prove nothing.
        run("systemctl", "stop", "collectd")
        self.assertEqual(run("systemctl", "show", "-P", "Result", "collectd").stdout, "success\n")
        self.assertEqual(json.loads(read(STATE))["boot_id"], read(BOOT_ID).strip())
        STATE.write_text(read(STATE).replace(read(BOOT_ID).strip(), str(uuid.uuid4())))
        run("systemctl", "start", "collectd")
        self.collectd.wait_samples(2)
        self.expect_slot(job, used=30, peak=30)
        self.assertEqual(self.collectd.lines("set aside"), [])
