"""Admission by size, on a node that advertises 1.5 times its RAM."""

from lib import memory
from lib.policies import policy
from lib.system import pids, run, wait_for
from pool.gatecase import GateCase
from pool.staging import set_aside

HTCONDOR = "23"
WAITS = "report @ready wait @end"


class ShortNode(GateCase):
    CONFIG = "MEMORY = 6144\nNEGOTIATOR_INTERVAL = 1\nSLOTMEM_CLOSE_ON_STALL = never"

    def start_with(self, available_mib):
        memory.stage(available_mib, ram_mib=4096)
        self.start(policy("self-healing", live=True, Reserve="1M", MinHeadroom="1M"))
        # Jobs that start together are added up only once collectd has had the startd's answer.
        self.wait_ad(f"SlotmemRoom == {available_mib} && SlotmemMissing > 0 && "
                     "SLOTMEM_ADMIT_BY_SIZE")


class Admission(ShortNode):
    def test_a_short_node_takes_what_fits_and_an_idle_one_all_that_it_advertises(self):
        self.start_with(600)
        large = self.pool.submit(WAITS, 2048)
        small = self.pool.submit(WAITS, 256, "bob", count=4)
        small.mailbox.wait(count=2)
        self.wait_ad("SlotmemRoom < 128")
        wait_for(lambda: large.ad().get("LastRejMatchTime"), "no match", every=0.5)
        self.collectd.wait_samples(4)
        self.assertEqual([len(job.mailbox.reports()) for job in (large, small)], [0, 2])

        memory.stage(3800, ram_mib=4096)
        self.pool.submit(WAITS, 3072).mailbox.wait()
        large.mailbox.wait()
        small.mailbox.wait(count=4)


class Removal(ShortNode):
    LONG = True

    def test_a_short_node_takes_jobs_again_once_slotmem_has_been_removed(self):
        self.start_with(100)
        with set_aside("/usr/bin/slotmem"):
            run("kill", *map(str, pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")))
            self.pool.submit(WAITS, 256).mailbox.wait()
