"""A pool on which each test runs `slotmem setup`, and undoes it."""

from pathlib import Path

from lib.condor import evaluate_in_slot
from lib.setup import fresh_collectd, setup
from lib.system import run, wait_for, write_whole
from pool.case import PoolCase
from pool.test_doctor import findings

LOCAL = Path("/etc/condor/condor_config.local")
ELSEWHERE = Path("/etc/site.d/terms")


class SetupCase(PoolCase):
    CONFIG = """
        SLOT_TYPE_1 = 100%
        SLOT_TYPE_1_PARTITIONABLE = true
        NUM_SLOTS_TYPE_1 = 1
        POLLING_INTERVAL = 1
        PERIODIC_EXPR_INTERVAL = 1
        PERIODIC_EXPR_TIMESLICE = 0.5
        SLOTMEM_CLOSE_ON_STALL = never
    """

    def setUp(self):
        self.written = []
        self.addCleanup(run, "condor_reconfig")
        self.addCleanup(self.reset)
        super().setUp()
        self.collectd = fresh_collectd()
        self.addCleanup(self.collectd.stop)

    def reset(self):
        setup("--undo")
        while self.written:
            self.written.pop().unlink(missing_ok=True)

    def write(self, path, text):
        """A daemon may still be reading its config after the last reconfig, and would exit if it
        found half a file, or a command that fails for want of ELSEWHERE."""
        path.parent.mkdir(exist_ok=True)
        write_whole(path, text)
        if path != ELSEWHERE:
            self.written.append(path)

    def slot(self, expression):
        return evaluate_in_slot("slot1", expression, self.pool.startd_address())

    def setting(self, name):
        return run("condor_config_val", "-address", self.pool.startd_address(), "-startd",
                   name).stdout

    def wait_clean(self):
        def clean():
            assert not (faults := findings()), faults
            return True
        wait_for(clean, "doctor to find no fault")

    def wait_named(self, *words):
        def named():
            said = findings()
            assert any(all(word in line for word in words) for line in said), said
            return True
        wait_for(named, f"doctor to name {words}")
