"""A pool test whose class stages its jobs once, since starting and clearing them takes longest."""

import time

from lib import slotmem
from lib.system import wait_for
from pool.case import PoolCase

INTERVAL = 0.25
SETTLE_SECONDS = 2  # What an ended job holds is leftover only after this long.


def outlast_settling(collectd):
    """Waits until what a job has left by now would have been reported as leftover."""
    collectd.wait_samples(2)
    due = time.time() + SETTLE_SECONDS
    wait_for(lambda: collectd.history("node/node_bytes-total")[-1][0] > due, "jobs to settle")
    collectd.wait_samples(2)


class SharedCase(PoolCase):
    """Each test gets the attributes that `stage` has set, and must leave the others' jobs alone.
    If `stage` starts no collectd, each test starts its own, with no stored state."""

    def stage(self):
        raise NotImplementedError

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        staged = cls()
        staged.addCleanup = cls.addClassCleanup
        unittests_own = set(vars(staged))
        PoolCase.setUp(staged)
        try:
            staged.stage()
        except AssertionError:
            print(staged.logs(), flush=True)
            raise
        cls.shared = {name: value for name, value in vars(staged).items()
                      if name not in unittests_own}

    def setUp(self):
        vars(self).update(self.shared)
        if not self.collectd:
            slotmem.forget()

    def ready(self, *jobs):
        """Waits until each job has reported, and returns the names of their slots."""
        for job in jobs:
            job.mailbox.wait()
        return [job.slot() for job in jobs]

    def leftovers_of(self, owner):
        return [found for found in slotmem.status()["leftovers"] if found["owner"] == owner]

    def wait_listed(self, owner):
        """The snapshot, which the command reads, is written less often than the values."""
        found, = wait_for(lambda: self.leftovers_of(owner), f"a leftover or suspect of {owner}")
        return found
