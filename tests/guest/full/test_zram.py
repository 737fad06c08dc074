"""Swap on zram is RAM."""

from pathlib import Path

from lib.system import MIB, run

from ..node import cgroup_of
from .case import KindTest


class Zram(KindTest):
    def test_neither_its_free_space_nor_what_is_swapped_to_it_becomes_available(self):
        self.start_collectd()
        job = self.pool.submit_script("head -c 150M /dev/urandom >/dev/shm/noise\n"
                                      "exec memload report @ready hold", 256)
        self.expect_slot(self.ready(job), used=150)
        before = self.collectd.value("node/node_bytes-available")

        run("modprobe", "zram")
        Path("/sys/block/zram0/disksize").write_text("1G")
        run("mkswap", "/dev/zram0")
        run("swapon", "/dev/zram0")
        self.addCleanup(run, "swapoff", "/dev/zram0")
        (cgroup_of(job.pid) / "memory.high").write_text("8M")
        (cgroup_of(job.pid) / "memory.high").write_text("max")
        self.collectd.wait_samples(3)
        self.assertGreater(self.collectd.value(f"{job.at}/slot_bytes-swap"), 130 * MIB)
        self.assertGreater(self.collectd.value("node/node_bytes-swap_free"), 800 * MIB)
        self.assertLess(self.collectd.value("node/node_bytes-available"), before + 40 * MIB)
