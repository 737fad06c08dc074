"""What the experiments on peaks share: a node, and the journal of its jobs."""

import json
import os

from lib.collectd import Collectd
from lib.condor import Daemons, Pool
from lib.slotmem import JOURNAL
from lib.system import read, wait_for

IN_GUEST = "SLOTMEM_GUEST" in os.environ
INTERVAL = 10


def start_pool(config: str) -> Pool:
    if IN_GUEST:
        from guest import node
        node.start_condor(config)
    else:
        Daemons.configure(config)
        Daemons.start()
        Pool().wait_ready()
    return Pool()


def start_collectd() -> Collectd:
    """Returns once slotmem has heard from the startd."""
    collectd = Collectd(interval=INTERVAL).start()
    wait_for(lambda: collectd.cached("node/startd_up") == 1, "the startd's answer", every=1)
    return collectd


def wait_journal(count: int) -> list[dict]:
    """Waits until so many different jobs have ended, and returns every line."""
    def lines() -> list[dict]:
        found = [json.loads(line) for line in read(JOURNAL).split("\n")[:-1]]
        assert len({line["job"] for line in found}) >= count, len(found)
        return found
    return wait_for(lines, f"{count} jobs to end", deadline=1500, every=2)
