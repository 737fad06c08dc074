"""collectd under its own unit, with only the capabilities of the shipped systemd drop-in."""

import json
import re

from lib import elastic, slotmem
from lib.collectd import Collectd
from lib.policies import policy
from lib.system import read, run, wait_for

from .elastic_node import (ElasticTest, doctor_says, outcome, scores, wait_first_in_line,
                           wait_lending)
from .node import NodeTest, wait_gone

CGROUPS = ["v2"]
LONG = True

BITS = {"CAP_CHOWN": 0, "CAP_DAC_OVERRIDE": 1, "CAP_DAC_READ_SEARCH": 2, "CAP_KILL": 5,
        "CAP_SETUID": 7, "CAP_SYS_PTRACE": 19, "CAP_SYS_RESOURCE": 24, "CAP_SYSLOG": 34}

CONFIG = slotmem.config(
    slotmem.alert("large", 'Above "slot_bytes-used" "150M"', 'Below "slot_bytes-used" "250M"',
                  'Above "slot_bytes-allocated" "256M"')
    + slotmem.alert("killed", 'Above "oom_kills" 0'),
    slotmem.action("vacate", 'On "large"', f'Exec "{slotmem.VACATE}"')
    + slotmem.action("drain", 'On "killed"', f'Exec "{slotmem.DRAIN}" "--evict"'))
LENDING = slotmem.config(slotmem.alert("over", 'Above "slot_ratio-used" 1.0', "For 5"),
                         "Lend true\n" + slotmem.action("requeue", 'On "over"',
                                                        f'Exec "{elastic.REQUEUE}"'))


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

    def test_the_drop_in_is_enough_to_lend_and_to_requeue(self):
        job = self.pool.submit("touch 100 report @ready wait @go leak 60 20 report @grown hold",
                               128)
        start_service(self, LENDING)
        wait_lending(self.collectd)
        self.wait_memory_high(self.ready(job))
        job.mailbox.send("go")
        job.mailbox.wait("grown")
        wait_first_in_line(job.pid)
        self.assertRegex(elastic.wait_held(job), r"used 1[3-6]\d MiB .* allocated 128 MiB")
        self.collectd.wait_line(f'action "requeue" for job {job.id} .*: done')

    def test_without_the_right_to_set_scores_only_unallocated_memory_is_lent(self):
        # The reserve is more than the RAM beyond MEMORY.
        self.collectd = Collectd(policy("elastic", Reserve="400M"), self.INTERVAL,
                                 ["setpriv", "--bounding-set=-sys_resource"]).start()
        self.collectd.wait_line("lending: unallocated memory only, as collectd lacks CAP_SYS_RES")
        self.collectd.wait_samples(2)
        said = doctor_says()
        self.assertIn("lends unallocated memory only", said)
        self.assertIn("CAP_SYS_RESOURCE, so it cannot lend idle memory", said)
        grows = "report @ready wait @go leak 170 40 report @grown wait @end", 128
        first, = self.start_jobs(grows)
        self.wait_memory_high(first)
        first.mailbox.send("go")
        first.mailbox.wait("grown")
        self.assertEqual(scores(first.pid), {800})
        self.end(first)

        _, second = self.start_jobs(("report @ready hold", 1408), grows)
        second.mailbox.send("go")
        self.assertIn("Code 34", outcome(second))
        self.assertEqual(self.collectd.lines(f'"lend" for job {second.id} '), [])
