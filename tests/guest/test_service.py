"""collectd as Debian runs it: under its own systemd unit."""

import json
import uuid
from pathlib import Path

from lib.slotmem import RUNTIME, VACATE, action, config, status
from lib.system import MIB, read, run

from .node import EXCEEDED_ALERT, NodeTest, cgroup_of

CGROUPS = ["v2"]
LONG = True

STATE = RUNTIME / "state.json"
BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Service(NodeTest):
    HTCONDOR = "23"

    def test_the_memory_drop_in_protects_collectd(self):
        pid = self.start_service(config(EXCEEDED_ALERT, action(
            "vacate", 'On "exceeded"', f'Exec "{VACATE}"')), "slotmem-memory.conf")
        self.collectd.wait_samples(2)
        self.assertEqual(cgroup_of(pid), Path("/sys/fs/cgroup/collectd.service"))
        self.assertEqual(int(read(cgroup_of(pid) / "memory.min")), 96 * MIB)
        found = json.loads(run("slotmem", "doctor", "--json").stdout)["findings"]
        self.assertEqual([item["result"] for item in found if item["check"] == "plugins"],
                         ["ok", "ok"])

    def test_state_survives_a_restart_and_not_a_reboot(self):
        self.start_service()
        # A process's own high-water mark would outlast the state, and an ended child's does not.
        job = self.pool.submit("child touch 100 report @ready wait @go -- touch 30 hold", 128)
        self.expect_slot(self.ready(job), used=100, limit=128)
        job.mailbox.send("go")
        self.expect_slot(job, used=30, peak=100)

        self.service("restart")
        self.collectd.wait_samples(2)
        self.expect_slot(job, used=30, peak=100)
        snapshot = status("alice")
        self.assertAlmostEqual(snapshot["slots"][0]["peak_bytes"], 100 * MIB, delta=4 * MIB)

        # A real reboot would also empty /run and end the job, and so prove nothing.
        self.service("stop")
        self.assertEqual(run("systemctl", "show", "-P", "Result", "collectd").stdout, "success\n")
        self.assertEqual(json.loads(read(STATE))["boot_id"], read(BOOT_ID).strip())
        STATE.write_text(read(STATE).replace(read(BOOT_ID).strip(), str(uuid.uuid4())))
        self.service("start")
        self.collectd.wait_samples(2)
        self.expect_slot(job, used=30, peak=30)
        self.assertEqual(self.collectd.lines("set aside"), [])
