"""The whole node runs out of memory. That is when slotmem matters, so it must still act."""

import contextlib
import ctypes
import re
import time

from guest.node import EXCEEDED_ALERT, NO_LIMIT, NodeTest, reserve_huge_pages
from lib.slotmem import VACATE, action, alert, config
from lib.system import MIB, alive, read, run, wait_for

# Together they want more than there is. The kernel picks them first, and each kill frees so
# little that the node stays at the brink.
HOGS = "for n in $(seq 8); do /opt/workloads/memload touch 40 hold & done; wait"
MCL_CURRENT = 1


def number(path, key):
    return int(re.search(rf"{key} +(\d+)", read(path))[1])


@contextlib.contextmanager
def out_of_memory():
    """Inside, start no program: only this process is locked in RAM."""
    libc = ctypes.CDLL(None)
    assert libc.mlockall(MCL_CURRENT) == 0
    kills = number("/proc/vmstat", "oom_kill")
    try:
        # Huge pages take RAM away at once, where filling it would take a minute in emulation.
        reserve_huge_pages(number("/proc/meminfo", "MemAvailable:") // 1024 - 200)
        run("systemd-run", "--unit=hogs", "--property=OOMPolicy=continue",
            "--property=OOMScoreAdjust=1000", "sh", "-c", HOGS)
        wait_for(lambda: number("/proc/vmstat", "oom_kill") > kills, "the OOM killer", every=1)
        yield
    finally:
        reserve_huge_pages(0)
        libc.munlockall()
        run("systemctl", "stop", "hogs", check=False)


class OutOfMemory(NodeTest):
    def test_the_alert_and_its_action_come_while_the_oom_killer_is_at_work(self):
        self.configure(NO_LIMIT)
        self.start_service(config(
            EXCEEDED_ALERT + alert("short", 'Below "node_bytes-available" "64M"'),
            action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')
            + action("note", 'On "exceeded"', 'Exec "/bin/true"')), "slotmem-memory.conf")
        job = self.pool.submit("touch 125 report @ready wait @go touch 5 hold", 128,
                               extra="requirements = NumJobStarts == 0")
        self.expect_slot(self.ready(job), used=125, allocated=128)
        with out_of_memory():
            job.mailbox.send("go")
            began = time.monotonic()
            for name in "note", "vacate":
                # Looking often would take the little that the thrashing guest can do.
                wait_for(lambda: self.collectd.lines(f'action "{name}" for'), name, every=2)
                print(f"{name} ended after {time.monotonic() - began:.0f} s, with "
                      f"{number('/proc/meminfo', 'MemAvailable:') // 1024} MiB available")
            self.assertFalse(alive(job.pid))
        for name in "note", "vacate":
            self.assertRegex(self.collectd.lines(f'action "{name}" for')[0],
                             f"for job {job.id} .*: done$")
        print(f"The longest sample took {max(self.known('node/sample_seconds')):.1f} s")
        self.assertLess(min(self.known("node/node_bytes-available")), 64 * MIB)
        self.assertEqual({note.type_instance for note in self.notes("alert", severity="FAILURE")},
                         {"short", "exceeded"})
        wait_for(lambda: "evicted" in job.events(), "the eviction")
        self.assertEqual(self.notes("oom_kills"), [])
        wait_for(lambda: [note for note in self.notes("alert", severity="OKAY")
                          if note.type_instance == "short"], "the all-clear")
