"""The queries that need cgroups, swap or an OOM kill, against a guest that really has them.

alice's job is past its limit and thrashes in swap. One of bob's holds cache and leaks toward its
limit, and the kernel has killed his other. A login of his looks like a job.
"""

import os
import socket
import subprocess
import time
from math import inf

from guest.node import EXCEEDED_ALERT, DAY, NodeTest, swap
from lib import slotmem
from lib.condor import MEMLOAD
from lib.system import MIB, run, wait_for

from . import grafana
from .expected import about
from .grafana import Window
from .server import EXAMPLES, start_with_example

CONFIG = (EXAMPLES / "collectd-exporter.conf").read_text() + slotmem.config(
    EXCEEDED_ALERT, slotmem.action("vacate", 'On "exceeded"', f'Exec "{slotmem.VACATE}"'),
    dry_run=True)
SCRAPE_SECONDS = 3


class RealCgroups(NodeTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # With only 127.0.0.1, getaddrinfo's AI_ADDRCONFIG takes the machine to have no IPv4.
        run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")

    def largest(self, title, name, job):
        """The query's highest value since the test began."""
        dashboard = grafana.dashboards()[title]
        query, = (query for query in grafana.queries(dashboard) if query.name == name)
        window = Window(self.began, int(time.time()), SCRAPE_SECONDS)
        chosen = {"pool": "slotmem", "node": socket.gethostname(), "slot": job.at, "job": job.id,
                  "every": f"{SCRAPE_SECONDS}s"}
        series = self.server.ask(query, self.server.with_hidden(dashboard, chosen, window), window)
        points = [float(value) for one in series
                  for _, value in one.get("values") or [one["value"]]]
        return max((point for point in points if point == point), default=None)

    def expect_queries(self, wanted, job):
        for (dashboard, name), (low, high) in wanted.items():
            def arrived():
                found = self.largest(dashboard, name, job)
                assert found is not None and low <= found <= high, found
                return True
            wait_for(arrived, f"{dashboard}: {name} to be from {low} to {high}", every=2)

    def start_suspect(self):
        login = subprocess.Popen([MEMLOAD, "touch", "30", "hold"], user="bob", env={
            **os.environ, "_CONDOR_SCRATCH_DIR": "/var/lib/condor/execute/dir_99999"})
        self.addCleanup(login.wait)
        self.addCleanup(login.kill)

    def test_limits_swap_stalls_and_an_oom_kill_reach_the_dashboards(self):
        self.began = int(time.time())
        self.start_collectd(CONFIG)
        self.server = start_with_example(SCRAPE_SECONDS)
        self.addCleanup(self.server.stop)
        doomed = self.pool.submit("report @ready wait @go touch 300 hold", 128, "bob")
        leak = self.pool.submit("cache file 40 report @ready wait @go leak 300 1 hold", 512, "bob")
        over = self.pool.submit(f"report @ready wait @go touch 200 {'read ' * 200} hold", 128)
        for job in doomed, leak, over:
            self.ready(job)
        # A counter's first value is no event, so Prometheus must have seen it before.
        wait_for(lambda: self.server.instant(
            "collectd_slotmem_oom_kills_total offset 5s and on () "
            "collectd_slotmem_actions_dry_run_total offset 5s"), "the first scrapes", every=2)
        self.start_suspect()
        doomed.mailbox.send("go")
        leak.mailbox.send("go")
        self.expect_queries({
            ("pool", "OOM kills"): (1, 1), ("node", "OOM kills"): (1, 1),
            ("node", "annotation/OOM kills"): (1, 1),
            ("node", "Leftovers/Suspect"): about(30),
            ("slot", "Use against allocation/Limit"): (512 * MIB, 512 * MIB),
            ("slot", "Kinds of memory/Cache"): about(40),
            # This holds only while the job leaks, so the others come after it.
            ("slot", "Time to limit"): (100, DAY / 10),
            ("pool", "OOM kills by node/Jobs"): (1, 1),
            ("node", "Actions and OOM kills/OOM kills"): (1, 1),
            ("pool", "Memory that no job can use/Suspect"): about(30),
            ("job", "Use against allocation/Limit"): (512 * MIB, 512 * MIB),
            ("slot", "Kinds of memory/Kernel"): (1, 40 * MIB), ("node", "Slots/Lent"): (0, 0),
        }, leak)
        leak.remove()

        self.enterContext(swap(512))
        self.addCleanup(self.clear)
        over.mailbox.send("go")
        self.expect_queries({
            ("pool", "Actions and OOM kills/Dry run"): (1, 1),
            ("node", "annotation/Dry run"): (1, 1),
            ("slot", "annotation/Over allocation"): (0, inf),
            ("node", "Swap/Total"): (500 * MIB, 512 * MIB), ("node", "Swap/Free"): (MIB, 512 * MIB),
            ("slot", "Kinds of memory/Swap"): (68 * MIB, 204 * MIB),
            ("slot", "Stall/Stall"): (0.05, 1), ("node", "Stall/Stall"): (0.02, 1),
        }, over)
