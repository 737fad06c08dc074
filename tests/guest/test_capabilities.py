"""collectd under its own unit, with only the capabilities of the shipped systemd drop-in."""

import json
import re

from lib import elastic, slotmem
from lib.system import read, run, wait_for

from .elastic_node import ElasticTest, limit_mib
from .node import NodeTest, wait_gone

CGROUPS = ["v2"]
LONG = True

BITS = {"CAP_CHOWN": 0, "CAP_DAC_READ_SEARCH": 2, "CAP_KILL": 5, "CAP_SETUID": 7,
        "CAP_SYS_PTRACE": 19, "CAP_SYSLOG": 34}

CONFIG = slotmem.config(
    slotmem.alert("large", 'Above "slot_bytes-used" "150M"', 'Below "slot_bytes-used" "250M"',
                  'Above "slot_bytes-allocated" "256M"')
    + slotmem.alert("killed", 'Above "oom_kills" 0'),
    slotmem.action("vacate", 'On "large"', f'Exec "{slotmem.VACATE}"')
    + slotmem.action("drain", 'On "killed"', f'Exec "{slotmem.DRAIN}" "--evict"'))
LENDING = slotmem.config(
    slotmem.alert("near", 'Above "slot_ratio-used" 0.7')
    + slotmem.alert("over", 'Above "slot_ratio-used" 1.0'),
    slotmem.action("grow", 'On "near"', f'Exec "{elastic.GROW}"')
    + slotmem.action("requeue", 'On "over"', f'Exec "{elastic.REQUEUE}"'))


def start_service(test, config):
    pid = test.start_service(config, "slotmem.conf")
    held = re.search(r"CapEff:\t(.*)", read(f"/proc/{pid}/status"))[1]
    test.assertEqual(int(held, 16), sum(1 << bit for bit in BITS.values()))


class Capabilities(NodeTest):
    HTCONDOR = "23"

    def test_the_drop_in_is_enough_to_measure_and_to_act(self):
        job = self.pool.submit("touch 50 report @ready wait @go touch 150 hold", 512)
        doomed = self.pool.submit("report @ready wait @go touch 300 hold", 128, "bob")
        self.addCleanup(run, slotmem.UNDRAIN)
        start_service(self, CONFIG)
        self.expect_slot(self.ready(job), used=50, allocated=512, limit=512)
        self.expect_slot(self.ready(doomed), allocated=128)
        found = json.loads(run("slotmem", "doctor", "--json").stdout)["findings"]
        self.assertEqual([item["check"] for item in found if item["result"] != "ok"],
                         ["plugins", "policy"])
        self.assertIn("slotmem-memory.conf", str(found))
        job.mailbox.send("go")
        wait_gone(job.pid)
        self.collectd.wait_line('action "vacate" .*: done')
        job.remove()

        doomed.mailbox.send("go")
        self.collectd.wait_line(f"OOM kill in job {doomed.id} of bob")
        self.collectd.wait_line('action "drain" .*: done')
        wait_for(lambda: "Drained Idle" in run(
            "condor_status", "-direct", self.pool.startd_address(), "-af", "State", "Activity"
        ).stdout, "the drain to finish", every=1)
        self.assertEqual(self.collectd.lines("/dev/kmsg"), [])
        self.assertIn("not permitted", run("setpriv", "--bounding-set=-all", "head", "-c0",
                                           "/dev/kmsg", check=False).stderr, "CAP_SYSLOG's part")


class Lending(ElasticTest):
    HTCONDOR = "23"

    def test_the_drop_in_is_enough_to_grow_and_to_requeue(self):
        job = self.pool.submit("touch 100 report @ready wait @go touch 60 hold", 128)
        start_service(self, LENDING)
        self.collectd.wait_line(f'action "grow" for job {job.id} .*: done')
        self.assertEqual(limit_mib(self.ready(job).pid), 256)
        job.mailbox.send("go")
        self.assertRegex(elastic.wait_held(job), r"used 1[3-6]\d MiB .* allocated 128 MiB")
        self.collectd.wait_line(f'action "requeue" for job {job.id} .*: done')
