"""The gate on a real shortage, and reap on what cannot be killed."""

import re
import subprocess

from lib.collectd import Collectd
from lib.condor import MEMLOAD
from lib.policies import policy
from lib.system import alive, read, run, wait_for

from .node import INTERVAL, SPARE, NodeTest, wait_blocked, wait_gone

CGROUPS = ["v2"]
LONG = True


class Healing(NodeTest):
    DROP_INS = "self-healing"

    def close_by_a_login(self, interval):
        # The reserve leaves 400 MiB of headroom, which saves filling the whole guest.
        available = int(re.search(r"MemAvailable: +(\d+)", read("/proc/meminfo"))[1]) // 1024
        self.collectd = Collectd(policy("self-healing", Reserve=f"{available - 400}M"),
                                 interval).start()
        wait_for(self.collectd.samples, "the first sample")
        self.assertEqual(self.collectd.lines('action "close"'), [])
        login = subprocess.Popen([MEMLOAD, "touch", "350", "hold"])
        self.addCleanup(login.wait)
        self.addCleanup(login.kill)
        self.collectd.wait_line('action "close" for the node: .*headroom.*: done$')
        return login

    def test_a_login_that_takes_the_memory_closes_the_gate_until_it_ends(self):
        login = self.close_by_a_login(INTERVAL)
        job = self.pool.submit("report @ready hold")
        wait_for(lambda: job.ad().get("LastRejMatchTime"), "the job to find no slot", every=1)
        self.assertEqual(job.mailbox.reports(), [])
        self.assertEqual(self.collectd.lines('action "reap"'), [])
        self.assertTrue(alive(login.pid))
        login.kill()
        job.mailbox.wait()

    def test_a_shortage_between_two_samples_is_acted_on_at_once(self):
        self.close_by_a_login(3600)
        self.assertEqual(self.collectd.samples(), 1)

    def test_reap_fails_on_an_unkillable_leftover_and_says_so(self):
        self.start_collectd()
        job = self.ready(self.pool.submit(
            f"detach memfd 30 report @stuck wait @frozen tmpfs {SPARE}/file 1 -- "
            "report @ready wait @end"))
        stuck = job.mailbox.wait("stuck").pid
        self.freeze_spare_disk()
        job.mailbox.send("frozen")
        wait_blocked(stuck)
        self.end(job)
        self.expect("node/node_bytes-leftover", 30)
        done = run("slotmem", "reap", "--grace", "0", check=False)
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertRegex(done.stdout, r"processes that live on: 1; still held: 3\d")
        self.thaw_spare_disk()
        wait_gone(stuck)
