"""A cap on the cgroup that holds all jobs."""

from contextlib import contextmanager
from pathlib import Path

from lib.system import MIB, run, wait_for

from .node import CGROUP, NodeTest, cgroup_of

CGROUPS = ["v2", "v1"]
LONG = True


@contextmanager
def capped(job, mib):
    """On v2 that is HTCondor's unit. On v1 the jobs are outside it, in BASE_CGROUP."""
    def write(size):
        if CGROUP == "v2":
            run("systemctl", "set-property", "--runtime", "condor",
                f"MemoryMax={size or 'infinity'}")
        else:
            Path(cgroup_of(job.pid).parent, "memory.limit_in_bytes").write_text(size or "-1")
    write(f"{mib}M")
    try:
        yield
    finally:
        write(None)


class Cap(NodeTest):
    def wait_available(self, low, high):
        def arrived():
            mib = self.collectd.value("node/node_bytes-available") / MIB
            assert low <= mib <= high, mib
            return mib
        return wait_for(arrived, f"available to be {low:.0f} to {high:.0f} MiB")

    def test_available_and_headroom_respect_a_cap_in_which_cache_is_room(self):
        self.start_collectd()
        job = self.ready(self.pool.submit(
            "report @ready wait @go touch 150 cache file 100 report @done hold", 512))
        self.assertIsNone(self.collectd.value("node/node_bytes-limit"))
        with capped(job, 900):
            self.expect("node/node_bytes-limit", 900)
            before = self.wait_available(400, 900)
            job.mailbox.send("go")
            job.mailbox.wait("done")
            self.wait_available(before - 150 - 40, before - 150 + 40)
            self.assertLess(self.collectd.value("node/node_bytes-headroom"), (before - 200) * MIB)
        self.wait_available(1000, 2560)
