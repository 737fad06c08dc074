"""A process in state D blocks whoever reads its memory map. It must not block slotmem."""

import subprocess
from pathlib import Path

from lib.slotmem import status
from lib.system import MIB, read_or_empty, wait_for

from .node import EXCEEDED, NO_CGROUP, NO_LIMIT, SPARE, NodeTest, wait_blocked

CGROUPS = ["v2"]
LONG = True


class Blocked(NodeTest):
    def check_other_slots(self, config):
        self.configure(config)
        self.start_collectd(EXCEEDED)
        stuck = self.pool.submit_script(f"exec python3 /opt/tests/guest/wedge.py {SPARE}/page @")
        other = self.pool.submit("touch 20 report @ready wait @go touch 180 "
                                 "wait @again touch 50 hold", 128, "bob")
        self.expect_slot(self.ready(stuck), allocated=128)
        self.expect_slot(self.ready(other), allocated=128, used=20)

        self.freeze_spare_disk()
        stuck.mailbox.send("frozen")
        wait_blocked(stuck.pid)
        readers = [subprocess.Popen(["cat", f"/proc/{stuck.pid}/{name}"], stdout=subprocess.DEVNULL)
                   for name in ("cmdline", "environ", "smaps_rollup")]
        for reader in readers:
            self.addCleanup(reader.wait)
            self.addCleanup(reader.kill)
            wait_blocked(reader.pid)

        self.collectd.wait_samples(3)
        other.mailbox.send("go")
        self.expect_slot(other, used=200)
        wait_for(lambda: self.notes("alert", other, "FAILURE"), "the other slot's alert")
        self.assertNotEqual(self.collectd.latest(f"{stuck.at}/slot_bytes-used"), 0)
        slot, = (slot for slot in status()["slots"] if slot["job"] == other.id)
        self.assertAlmostEqual(slot["used_bytes"], 200 * MIB, delta=4 * MIB)

        self.assertEqual(self.collectd.stop(), 0)
        used = f"{stuck.at}/slot_bytes-used"
        before = len(self.known(used))
        self.collectd.start()
        other.mailbox.send("again")
        self.expect_slot(other, used=250)
        tasks = Path(f"/proc/{self.collectd.process.pid}/task")
        self.collectd.wait_samples(2)
        wait_for(lambda: any(") D " in read_or_empty(task / "stat") for task in tasks.iterdir()),
                 "one of collectd's reads to block")
        wait_for(lambda: any(40 * MIB < size < 64 * MIB for size in self.known(used)[before:]),
                 "a figure without that read")
        self.assertEqual([reader.poll() for reader in readers], [None] * 3)

    def test_other_slots_go_on_with_cgroups(self):
        self.check_other_slots(NO_LIMIT)

    def test_other_slots_go_on_without_cgroups(self):
        self.check_other_slots(NO_CGROUP)
