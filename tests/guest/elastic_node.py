"""The guest with slotmem's drop-ins, at a patient site. They are taken out after each test."""

from lib import elastic
from lib.system import MIB, read, run, wait_for

from .node import CGROUP, NodeTest, cgroup_of, configure

# With no swap for jobs, v1 has a second limit, which must be raised first.
SITE = elastic.SITE + """
DISABLE_SWAP_FOR_JOB = true
POLLING_INTERVAL = 5
PERIODIC_EXPR_INTERVAL = 3
"""


def limit_mib(pid):
    name = "memory.max" if CGROUP == "v2" else "memory.limit_in_bytes"
    return int(read(cgroup_of(pid) / name)) // MIB


class ElasticTest(NodeTest):
    CONFIG = ""

    def setUp(self):
        super().setUp()
        self.addCleanup(self.restore)
        elastic.add_drop_ins()
        configure(SITE + self.CONFIG, drop_in=True)
        run("condor_reconfig")
        self.wait_node('SlotmemState == "stopped"')

    def restore(self):
        self.pool.remove_jobs()
        elastic.remove_drop_ins()
        configure()
        run("condor_reconfig")

    def wait_node(self, expression):
        wait_for(lambda: "true" in run("condor_status", "-direct", self.pool.startd_address(),
                                       "-af", expression).stdout, expression, every=1)
