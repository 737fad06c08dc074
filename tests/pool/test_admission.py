"""Admission by size. A file mounted over /proc/meminfo stands for the node's memory."""

import re
import tempfile
from pathlib import Path

from lib.system import pids, read, run, wait_for
from pool.elasticcase import ElasticCase
from pool.staging import set_aside

HTCONDOR = "23"
WAITS = "report @ready wait @end"


class Admission(ElasticCase):
    CONFIG = "MEMORY = 6144"

    def available(self, mib):
        """The node has 4 GiB, and so advertises 1.5 times its RAM."""
        if not hasattr(self, "meminfo"):
            self.meminfo = Path(tempfile.mkdtemp()) / "meminfo"
            self.meminfo.write_text(read("/proc/meminfo"))
            run("mount", "--bind", self.meminfo, "/proc/meminfo")
            self.addCleanup(run, "umount", "--lazy", "/proc/meminfo")
        text = read(self.meminfo)
        for key, size in ("MemTotal", 4096), ("MemAvailable", mib):
            text = re.sub(rf"{key}: +\d+", f"{key}: {size * 1024:12}", text)
        with self.meminfo.open("r+") as file:
            file.write(text)

    def test_a_short_node_takes_what_fits_and_an_idle_one_all_that_it_advertises(self):
        self.available(600)
        self.start()
        wait_for(lambda: self.node("SlotmemRoom") == "600", "the room", every=0.3)
        large = self.pool.submit(WAITS, 2048)
        small = self.pool.submit(WAITS, 256, "bob", count=4)
        small.mailbox.wait(count=2)
        wait_for(lambda: int(self.node("SlotmemRoom")) < 128, "the young jobs", every=0.3)
        wait_for(lambda: large.ad().get("LastRejMatchTime"), "no match", every=0.5)
        self.collectd.wait_samples(4)
        self.assertEqual([len(job.mailbox.reports()) for job in (large, small)], [0, 2])

        self.available(3800)
        self.pool.submit(WAITS, 3072).mailbox.wait()
        large.mailbox.wait()
        small.mailbox.wait(count=4)

    def test_a_short_node_takes_jobs_again_once_slotmem_has_been_removed(self):
        self.available(100)
        self.start()
        wait_for(lambda: self.node("SlotmemRoom") == "100", "the room", every=0.3)
        with set_aside("/usr/bin/slotmem"):
            run("kill", *map(str, pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")))
            self.pool.submit(WAITS, 256).mailbox.wait()
